"""The page's playground, used in headless Chromium and checked against scikit-learn."""

from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect
from sklearn.linear_model import Ridge, RidgeCV

from rbfga import plots
from rbfga.core.link import Link
from rbfga.network.storage import Snapshot
from tests.browser import (  # noqa: F401
    LINE,
    PHONE,
    PLANE,
    SMALL_NETWORKS,
    box_values,
    figures,
    headless_chromium,
    noisy_data,
    page_opener,
    redrawn,
)
from tests.networks import numbers, random_network, rows_for, with_group


def ridge_error(X, y, centers, radii, alpha):
    H = np.exp(-(((X[:, None] - centers) / radii) ** 2).sum(axis=2))
    left_out = RidgeCV([alpha], store_cv_results=True).fit(H, y).cv_results_
    return np.sqrt([np.mean((Ridge(alpha, solver="svd").fit(H, y).predict(H) - y) ** 2), left_out.mean()])


@pytest.mark.parametrize("network", [LINE, PLANE], ids=["line", "plane"])
def test_the_playground_solves_as_ridge_does(visit, network):
    X, y = noisy_data(network)
    tab = visit(network, X, y)
    saved_error = np.sqrt(np.mean((network.predict(X) - y) ** 2))
    for doublings, power in [(0, -3), (-1, 0), (2, -8)]:
        tab.fill("#radius", str(doublings))
        tab.fill("#ridge", str(power))
        expected = ridge_error(X, y, network.centers, network.radii * 2.0**doublings, 10.0**power)
        assert figures(tab, "playground-errors") == pytest.approx([*expected, saved_error], rel=1e-5)


def test_the_playground_solves_on_the_links_scale_and_draws_no_tail(visit):
    X, y = noisy_data(PLANE)
    network = replace(with_group(PLANE, linear=np.ones((2, 1))), link=Link("log"))
    tab = visit(network, X, np.exp(y))
    tab.fill("#ridge", "-2")
    H = np.exp(-(((X[:, None] - network.centers) / network.radii) ** 2).sum(axis=2))
    expected = np.exp(Ridge(0.01).fit(H, y).predict(H))
    assert figures(tab, "playground-errors")[0] == pytest.approx(np.sqrt(np.mean((expected - np.exp(y)) ** 2)))
    drawn = "rows.map(fitUnits(fittingProblem(), saved.units, 1, 0.01).network.at).flat()"
    assert tab.evaluate(drawn) == pytest.approx(expected)
    expect(tab.locator("#facts")).to_contain_text("linear taillog link")


def test_a_model_without_units_has_a_page_and_a_figure(visit):
    none = {"centers": np.empty((0, 2)), "radii": np.empty((0, 2)), "weights": np.empty((0, 1))}
    network = with_group(PLANE, linear=np.ones((2, 1)), **none)
    tab = visit(network, replay=(Snapshot("final", 0, 1.0, network),))
    assert figures(tab, "prediction") == pytest.approx(network.predict(box_values(tab)))
    expect(tab.locator(".handle")).to_have_count(4)
    assert plots.fit_figure({"": network}).axes[0].get_title() == "0 units, linear tail"


def test_a_centre_follows_the_pointer_and_the_keys(visit):
    network = random_network(numbers(2), [{"units": 1}])
    X, y = noisy_data(network)
    tab = visit(network, X, y)
    tab.fill("#ridge", "-2")
    before = figures(tab, "playground-errors")
    tab.locator(".handle").hover()
    box = tab.locator("#playground-plot").bounding_box()
    tab.mouse.down()
    tab.mouse.move(box["x"] + 2, box["y"] + 2, steps=3)
    while_held = figures(tab, "playground-errors")
    tab.mouse.up()
    assert while_held[:2] == pytest.approx(ridge_error(X, y, [[-2, 2]], network.radii, 0.01))
    tab.keyboard.press("ArrowRight")
    assert figures(tab, "playground-errors")[:2] == pytest.approx(ridge_error(X, y, [[-1.96, 2]], network.radii, 0.01))
    tab.click("#reset")
    tab.fill("#ridge", "-2")
    assert figures(tab, "playground-errors") == pytest.approx(before)


def test_more_units_fit_better_and_sliding_back_restores_them(visit):
    tab = visit(PLANE, *noisy_data(PLANE))
    errors = []
    for units in (5, 2, 30, 5):
        tab.fill("#units", str(units))
        errors.append(figures(tab, "playground-errors")[0])
        expect(tab.locator(".handle")).to_have_count(units)
    assert errors[1] > errors[0] == errors[3] > 3 * errors[2]


def test_the_playground_survives_more_units_than_rows(visit):
    tab = visit(LINE, [[0], [1], [1], [2]], [1, 2, 4, 5])
    tab.fill("#units", "20")
    tab.click("#kmeans")
    tab.fill("#ridge", "-13")
    assert figures(tab, "playground-errors")[0] == pytest.approx(np.sqrt(0.5))


def test_without_data_the_page_says_what_the_target_is(visit):
    tab = visit(SMALL_NETWORKS["plane"])
    expect(tab.locator("#playground")).to_contain_text("model's own surface is the target")
    assert figures(tab, "playground-errors")[0] < 1e-9
    expect(tab.locator("#replay")).to_be_hidden()


@pytest.mark.parametrize("with_data", [False, True], ids=["no data", "data"])
@pytest.mark.parametrize("network", SMALL_NETWORKS.values(), ids=SMALL_NETWORKS)
def test_every_small_model_has_a_working_playground_on_a_phone(visit, network, with_data):
    X = rows_for(network)
    data = (X, network.predict(X)) if with_data else (None, None)
    tab = visit(network, *data, replay=(Snapshot("start", 0, 0.0, network),), width=PHONE)
    tab.fill("#units", "9")
    tab.press(".handle >> nth=0", "ArrowLeft")
    assert np.isfinite(figures(tab, "playground-errors")[0])
    tab.click("#kmeans")
    assert np.isfinite(figures(tab, "playground-errors")[0])
    assert tab.evaluate("document.documentElement.scrollWidth") <= PHONE


def test_the_keyboard_passes_the_centres_in_one_stop_and_no_control_is_covered(visit):
    tab = visit(PLANE, width=PHONE)
    tab.focus(".handle >> nth=0")
    tab.keyboard.press("PageUp")
    expect(tab.get_by_role("button", name="Centre 5")).to_be_focused()
    tab.keyboard.press("PageDown")
    redrawn(tab)
    tab.keyboard.press("Tab")
    expect(tab.locator("#units")).to_be_focused()

    tab = visit(random_network(numbers(8)), width=PHONE)
    tab.get_by_role("spinbutton").last.focus()
    tab.evaluate("scrollBy(0, document.activeElement.getBoundingClientRect().top - 300)")
    for _ in range(12):
        tab.keyboard.press("Shift+Tab")
        bar = tab.locator("#answer").bounding_box()
        assert tab.locator(":focus").bounding_box()["y"] >= bar["y"] + bar["height"]


def test_a_press_takes_the_nearest_centre_and_a_click_moves_none(visit):
    network = with_group(random_network(numbers(1), [{"units": 3}]), centers=np.array([[0.0], [0.1], [3]]))
    tab = visit(network, *noisy_data(network), width=PHONE)
    before = figures(tab, "playground-errors")
    for name in "Centre 1", "Centre 2", "Centre 3":
        centre = tab.get_by_role("button", name=name)
        centre.hover(force=True)
        box = centre.bounding_box()
        tab.mouse.down()
        tab.mouse.move(box["x"] + box["width"] / 2 - 1, box["y"] + box["height"] / 2)
        tab.mouse.up()
        expect(centre).to_be_focused()
    expect(tab.locator(".handle.beyond")).to_have_count(1)
    assert figures(tab, "playground-errors").tolist() == before.tolist()


def test_k_means_keeps_the_ridge_and_no_ridge_draws_no_rounding_noise(visit):
    tab = visit(LINE, *noisy_data(LINE))
    tab.fill("#ridge", "-4")
    tab.fill("#units", "40")
    tab.click("#kmeans")
    expect(tab.locator("#ridge")).to_have_value("-4")
    wiggles = tab.evaluate("""[8, 16, 32, 64].flatMap((stretch) => {
        const problem = fittingProblem();
        const { network } = fitUnits(problem, kMeansUnits(problem, 40), stretch, 0);
        const at = (x) => network.at([x])[0];
        return upTo(50).map((i) => Math.abs(at(i / 50) - at(i / 50 + 1e-9)));
    })""")
    assert max(wiggles) < 1e-4
