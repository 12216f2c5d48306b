"""scikit-learn's shared contract, with no expected failure."""

from sklearn.utils.estimator_checks import parametrize_with_checks

from rbfga import RBFClassifier, RBFRegressor, Search

QUICK = Search(effort=0.01)


@parametrize_with_checks(
    [
        RBFRegressor(search=QUICK),
        RBFClassifier(search=QUICK),
        RBFRegressor(method="two-stage"),
        RBFClassifier(method="two-stage"),
        RBFRegressor(method="ga", search=QUICK),
        RBFRegressor(method="gradient", search=QUICK),
        RBFRegressor(method="exact"),
    ]
)
def test_contract(estimator, check):
    check(estimator)
