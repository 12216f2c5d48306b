"""Networks built without a search, rows to try them on, and the formula written out as an independent answer."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rbfga.core.bases import Basis
from rbfga.core.input_map import InputMap
from rbfga.core.link import Link
from rbfga.network.coverage import LEVELS, Coverage, Errors
from rbfga.network.encoding import Column, Encoding
from rbfga.network.group import Group
from rbfga.network.model import RBFNetwork

GAUSSIAN = Basis("gaussian")
BASES = (
    GAUSSIAN,
    Basis("multiquadric"),
    Basis("inverse-multiquadric"),
    Basis("inverse-multiquadric", 1),
    Basis("inverse-multiquadric", 2.3),
)
NEWER_BASES = tuple(map(Basis, ("matern32", "matern52", "thin-plate", "cubic")))
HOSTILE = (
    "</script><script>window.broken=1</script>",
    "*/ #error broken /*",
    "??/",
    "\"\"\" ''' \\",
    "two\nlines\r\t\x1b[31m7",
    "é温度\U0001f600\u2028\u202e",
    "<!--<script>",
    "$x$ ${model} $model {0} %s",
    "__proto__",
    "<img src=x onerror=window.broken=1>",
    "=1+1",
)


def numbers(count):
    return tuple(Column(f"x{i}", (0.1 * i,)) for i in range(count))


def category(name, levels, had_gaps=False):
    shares = np.arange(1.0, len(levels) + 1)
    return Column(name, tuple((shares / shares.sum()).tolist()), tuple(levels), had_gaps)


MIXED = (
    Column("length", (0.3,), had_gaps=True),
    category("colour", ("red", "green", "blue"), had_gaps=True),
    Column("mass", (-0.2,)),
    category("gear", ("3", "4.5")),
)
SCORED = (
    Column("shop", (0.0, 0.0), ("a", "b", "(other)"), True, scores=((0.7, -0.2), (-0.6, 0.4), (0.0, 0.0))),
    Column("price", (0.2,)),
)
PERIODIC = (Column("angle", (0.1, -0.2), had_gaps=True, period=1.5, start=-0.75), Column("speed", (0.2,)))


def random_group(rng, features, outputs, basis=GAUSSIAN, units=5, warped=False, mixed=False):
    shape = (units, features)
    offset, scale = rng.normal(0, 0.3, features), rng.uniform(0.7, 1.4, features)
    width = warped * rng.uniform(0.5, 2, features) * (np.arange(features) % 3 < 2)
    mix = np.eye(features) + rng.normal(0, 0.3, (features, features)) if mixed else None
    return Group(
        basis,
        InputMap(tuple(range(features)), rng.normal(0, 0.3, features) * (width > 0), width, offset, scale, mix),
        centers=rng.uniform(-1.3, 1.3, shape),
        radii=rng.uniform(0.4, 1.0, shape) * np.sqrt(features),
        weights=rng.normal(0, 2, (units, outputs)),
    )


def random_network(columns=None, groups=({},), targets=("y",), classes=None, seed=0):
    """`groups` holds the settings of `random_group`. Numbers are meant to lie between -2 and 2."""
    rng = np.random.default_rng(seed)
    encoding = Encoding(columns or numbers(3), named=True)
    features, outputs = len(encoding.owners), len(classes or targets)
    ones = np.ones((1, features))
    coverage = Coverage(
        0 * ones[0],
        ones[0],
        -2 * ones[0],
        2 * ones[0],
        tuple(range(features)),
        0 * ones,
        ones,
        np.array([4.0]),
        np.ones(1),
    )
    errors = Errors(np.ones(outputs), np.full((1, outputs), 0.1), np.outer(-np.log1p(-LEVELS), np.ones(outputs)))
    return RBFNetwork(
        encoding,
        tuple(random_group(rng, features, outputs, **settings) for settings in groups),
        rng.normal(0, 0.1, outputs),
        targets,
        flat=outputs == 1,
        classes=classes,
        coverage=coverage,
        errors=None if classes else errors,
        held_out_error=0.1,
        input_relevance=rng.dirichlet(np.ones(len(encoding.columns))),
    )


def with_group(network, **arrays):
    (group, *_), linear = network.groups, {name: arrays.pop(name) for name in ("offset", "scale") if name in arrays}
    return replace(network, groups=(replace(group, **{"input_map": replace(group.input_map, **linear), **arrays}),))


def _ignoring_an_input():
    network = random_network()
    group, used = network.groups[0], np.array([0, 2])
    return with_group(
        network, input_map=group.input_map.keeping(used), centers=group.centers[:, used], radii=group.radii[:, used]
    )


def _one_of_everything():
    network = random_network(numbers(1), [{"units": 1}])
    return with_group(network, input_map=replace(network.groups[0].input_map, mix=np.array([[1 / 3]])))


def _with_tail(degree, link="identity", units=5, targets=("a", "b")):
    network, rng = random_network(groups=[{"warped": True, "units": units}], targets=targets), np.random.default_rng(2)
    linear, square = rng.normal(0, 0.3, (3, len(targets))), rng.normal(0, 0.05, (len(targets), 3, 3))
    quadratic = square + square.transpose(0, 2, 1) if degree > 1 else None
    network = with_group(network, linear=linear if degree else None, quadratic=quadratic)
    lift = None if link == "identity" else rng.uniform(0, 0.2, len(targets))
    return replace(network, link=Link(link, lift), intercept=network.intercept + (link == "sqrt"))


EVERY_GROUP = tuple({"basis": basis, "warped": i % 2 == 0, "mixed": i < 2} for i, basis in enumerate(BASES))
HOSTILE_COLUMNS = (*(Column(name, (0.0,)) for name in HOSTILE[1:]), category(HOSTILE[0], HOSTILE))
NETWORKS = {
    **{str(basis): random_network(groups=[{"basis": basis}]) for basis in BASES},
    "newer bases": random_network(groups=[{"basis": basis} for basis in NEWER_BASES]),
    "quadratic tail, log link": _with_tail(2, "log"),
    "linear tail, root link": _with_tail(1, "sqrt", targets=("y",)),
    "plane": _with_tail(1, units=0),
    "constant": _with_tail(0, units=0, targets=("y",)),
    "warped": random_network(groups=[{"warped": True}]),
    "mix": random_network(groups=[{"mixed": True}]),
    "groups": random_network(groups=EVERY_GROUP),
    "one of everything": _one_of_everything(),
    "ignored input": _ignoring_an_input(),
    "one column of output": replace(random_network(), flat=False),
    "outputs": random_network(groups=EVERY_GROUP, targets=("a", "b", "c")),
    "categories and gaps": random_network(MIXED, EVERY_GROUP),
    "scored levels": random_network(SCORED, EVERY_GROUP),
    "periods": random_network(PERIODIC, EVERY_GROUP),
    "only categories": random_network(MIXED[1::2]),
    "text classes": random_network(MIXED, EVERY_GROUP, classes=("ant", "bee", "cat")),
    "number classes": random_network(classes=(-1, 7)),
    "fraction classes": random_network(classes=(0.1, 2.5)),
    "boolean classes": random_network(classes=(False, True)),
    "hostile regressor": random_network(HOSTILE_COLUMNS, targets=HOSTILE),
    "hostile classifier": random_network(HOSTILE_COLUMNS, targets=HOSTILE[:1], classes=HOSTILE),
}


def rows_for(network, count=60, seed=1, gaps=True):
    """A DataFrame of inputs. With `gaps`, every column has some, and every category an unknown level."""
    rng = np.random.default_rng(seed)
    frame = {}
    for column in network.encoding.columns:
        if column.levels is None:
            values = rng.uniform(-2, 2, count)
        else:
            values = rng.choice(np.array([*column.levels, *["never seen"] * gaps], dtype=object), count)
        values[(rng.random(count) < 0.1) & gaps] = np.nan
        frame[column.name] = values
    return pd.DataFrame(frame)


def _encoded(column, value):
    if column.period and not pd.isna(value):
        features = [np.cos(2 * np.pi * value / column.period), np.sin(2 * np.pi * value / column.period)]
    elif column.levels is None:
        features = list(column.fill) if pd.isna(value) else [value]
    elif column.scores is not None and value in column.levels:
        features = list(column.scores[column.levels.index(value)])
    else:
        features = [level == value for level in column.levels] if value in column.levels else list(column.fill)
    return features + [pd.isna(value)] * column.had_gaps


def phi(basis, s):
    if basis.name == "gaussian":
        return np.exp(-s)
    if basis in NEWER_BASES:
        r = np.sqrt(s)
        return {
            "matern32": (1 + 3**0.5 * r) * np.exp(-(3**0.5) * r),
            "matern52": (1 + 5**0.5 * r + 5 * r**2 / 3) * np.exp(-(5**0.5) * r),
            "thin-plate": r**2 * np.log(r + (r == 0)),
            "cubic": r**3,
        }[basis.name]
    return np.sqrt(1 + s) if basis.name == "multiquadric" else (1 + s) ** -basis.power


def mapped(input_map, x):
    """u, for features along the last axis; and the mix."""
    x, warped = x[..., list(input_map.inputs)], input_map.width > 0
    x = np.where(warped, np.arcsinh((x - input_map.knee) / np.where(warped, input_map.width, 1)), x)
    return (x - input_map.offset) / input_map.scale, np.eye(len(warped)) if input_map.mix is None else input_map.mix


def direct_scores(network, frame):
    """(rows, outputs), one row and one unit at a time, in extended precision."""
    scores = np.zeros((len(frame), len(network.intercept)), np.longdouble) + network.intercept
    for score, row in zip(scores, frame.itertuples(index=False), strict=True):
        pairs = zip(network.encoding.columns, row, strict=True)
        x = np.array([feature for pair in pairs for feature in _encoded(*pair)], np.longdouble)
        for group in network.groups:
            u, mix = mapped(group.input_map, x)
            for center, radius, weight in zip(group.centers, group.radii, group.weights, strict=True):
                score += weight * phi(group.basis, np.sum(((u - center) @ mix / radius) ** 2))
            for output in range(len(score)):
                score[output] += 0 if group.linear is None else u @ group.linear[:, output]
                score[output] += 0 if group.quadratic is None else u @ group.quadratic[output] @ u
    if network.link.name == "log":
        scores = np.exp(scores + network.link.lift)
    elif network.link.name == "sqrt":
        scores = scores.clip(0) ** 2 + network.link.lift
    return scores.astype(float)
