"""Checking an estimator's parameters, and turning them into the search's terms."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np

from rbfga import limits
from rbfga.core.bases import GAUSSIAN, Basis
from rbfga.core.kernels.preparing import prepare
from rbfga.core.link import LINKS, Link
from rbfga.core.losses import LOGISTIC, SQUARED, Loss, OwnLoss
from rbfga.dense.runs import Fixed, Runs
from rbfga.errors import InputError
from rbfga.estimators.periods import check_periods
from rbfga.estimators.scaling import Scaling
from rbfga.network.encoding import Encoding, as_numbers
from rbfga.search.methods import METHODS
from rbfga.search.operators import starts
from rbfga.search.operators.shared import BASES
from rbfga.search.state.plan import COMPACT_UNITS
from rbfga.search.state.rows import Rows
from rbfga.search.state.settings import Search, check_count, check_positive
from rbfga.search.state.task import Spec

TAILS = ("none", "linear", "quadratic")
WARPS = ("none", "log")


def _is(value: Any, *words: str) -> bool:
    return isinstance(value, str) and value in words


def check(settings: dict[str, Any]) -> None:
    """Everything that can be checked before the data is read."""
    if not _is(settings["method"], *METHODS):
        raise InputError(f"method={settings['method']!r} is unknown. Use one of {', '.join(METHODS)}.")
    if isinstance(settings["init"], str) and settings["init"] not in starts.NAMES:
        raise InputError(
            f"init={settings['init']!r} is unknown. Use {', '.join(starts.NAMES)}, or an array of centres."
        )
    if isinstance(settings["radii"], str) and settings["radii"] not in ("auto", "spherical", "elliptical"):
        raise InputError(f"radii={settings['radii']!r} is unknown. Use auto, spherical, elliptical, or numbers.")
    basis_of(settings["basis"])
    if not _is(settings["n_centers"], "auto"):
        check_count("n_centers", settings["n_centers"], 1, limits.UNITS)
    if not _is(settings["max_centers"], "auto"):
        check_count("max_centers", settings["max_centers"], 1, limits.UNITS)
    warps = settings["warp"].values() if isinstance(settings["warp"], dict) else [settings["warp"]]
    given = [("tail", settings["tail"], TAILS), ("link", settings["link"], LINKS), *(("warp", w, WARPS) for w in warps)]
    for name, value, words in given:
        if not _is(value, "auto", *words):
            raise InputError(f"{name}={value!r} is unknown. Use one of auto, {', '.join(words)}.")
    loss = settings.get("loss", "auto")
    if not _is(loss, "auto", "squared") and not callable(loss):
        raise InputError(f"loss={loss!r} is unknown. Use auto, squared, or a function of y_true and y_predicted.")
    if callable(loss) and (
        settings["method"] == "exact" or settings["tail"] in TAILS[1:] or settings["link"] in LINKS[1:]
    ):
        raise InputError("A tail, a link and method='exact' are fitted by least squares. Leave them out, or your loss.")
    check_periods(settings["periods"])
    alpha = settings["alpha"]
    if not _is(alpha, "auto") and not (isinstance(alpha, Real) and 0 <= float(alpha) < math.inf):
        raise InputError(f"alpha={alpha!r} must be 'auto', or a number that is not negative.")
    for name in "bias", "scale", "warm_start":
        if not isinstance(settings[name], bool | np.bool_):
            raise InputError(f"{name}={settings[name]!r} must be True or False.")
    if settings["max_time"] is not None:
        check_positive("max_time", settings["max_time"])
    jobs = settings["n_jobs"]
    if jobs is not None and (not isinstance(jobs, Integral) or jobs == 0):
        raise InputError(f"n_jobs={jobs!r} must be a number of workers, or -1 for all cores.")
    if not isinstance(settings["search"], Search | None):
        raise InputError(f"search={settings['search']!r} must be a rbfga.Search, or None.")
    if not isinstance(settings["verbose"], Integral):
        raise InputError(f"verbose={settings['verbose']!r} must be 0, 1 or 2.")


def prepare_kernels(settings: dict[str, Any]) -> None:
    """Load or compile what the fit will call, so that this does not count against `max_time`."""
    breeding, own = METHODS[settings["method"]].breeding, basis_of(settings["basis"]) or GAUSSIAN
    refines = breeding is not None and breeding.refinements > 0
    prepare((*BASES, own) if refines else (own,), refines)


def generator(random_state: Any) -> np.random.Generator:
    """A generator of the fit's own. None draws from the system, never from NumPy's global state."""
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return np.random.default_rng(int.from_bytes(random_state.bytes(8)))
    if random_state is not None:
        check_count("random_state", random_state, 0, 2**128)
    return np.random.default_rng(random_state)


def basis_of(basis: Any) -> Basis | None:
    return None if _is(basis, "auto") else basis if isinstance(basis, Basis) else Basis(basis)


def is_open(settings: dict[str, Any]) -> bool:
    """Whether the default method is left to choose the kind of network."""
    search, is_default = settings["search"] or Search(), settings["method"] == "memetic" and settings["bias"]
    is_own = search.fitness is not None or callable(settings.get("loss"))
    return is_default and _is(settings["n_centers"], "auto") and not is_own and "dense" not in search.without


def most_units(settings: dict[str, Any], auto: int = limits.DENSE_UNITS) -> int:
    return auto if _is(settings["max_centers"], "auto") else int(settings["max_centers"])


def fixed_genes(settings: dict[str, Any], encoding: Encoding, runs: Runs, y: np.ndarray | None) -> Fixed:
    """What the user has fixed, checked against the data. A classifier has no `y`."""
    tail, link = (None if settings[name] == "auto" else settings[name] for name in ("tail", "link"))
    if y is None and (tail not in (None, "none") or link not in (None, "identity")):
        raise InputError("tail and link are for regression. Leave them at 'auto' for a classifier.")
    if y is not None and link and not Link(link).admits(y):
        wanted = "above 0" if link == "log" else "from 0 up"
        raise InputError(f"link={link!r} needs targets {wanted}, but the least is {np.nanmin(y):g}. Use link='auto'.")
    radii, features = settings["radii"], len(runs.columns)
    is_exact = settings["method"] == "exact"
    radii = _given_radii(radii, None, features)[0] * np.ones(features) if is_exact and type(radii) is not str else None
    return Fixed(basis_of(settings["basis"]), tail, link, _warps(settings["warp"], encoding, runs), radii, is_exact)


def _warps(warp: str | dict[Any, str], encoding: Encoding, runs: Runs) -> tuple[str, ...] | None:
    """For each feature. "log" for all means all that are positive."""
    is_positive = runs.is_straight & (runs.columns.min(axis=1) > 0) if warp != "auto" else None
    if is_positive is None:
        return None
    if isinstance(warp, str):
        return tuple(warp if positive else "none" for positive in is_positive)
    names, warps = [column.name for column in encoding.columns], ["auto"] * len(is_positive)
    for key, kind in warp.items():
        feature = encoding.firsts[position := encoding.position(key, "warp")]
        if kind == "log" and not is_positive[feature]:
            raise InputError(
                f"warp='log' needs numbers above 0 with no period, and input {names[position]!r} has others."
            )
        warps[feature] = kind
    return tuple(warps)


def to_spec(settings: dict[str, Any], scaling: Scaling, rows: Rows, classes: bool) -> Spec:
    units = None if _is(settings["n_centers"], "auto") else int(settings["n_centers"])
    init, shape, fixed_radii = settings["init"], settings["radii"], None
    if not isinstance(init, str):
        init = scaling.points(_given_centers(init, units, len(scaling.offset)).T).T
        units = len(init)
    elif units is not None:
        units = min(units, len(rows))
    if not isinstance(shape, str):
        radii = _given_radii(shape, None if settings["method"] == "exact" else units, len(scaling.offset))
        shape, fixed_radii = "fixed", np.log(radii / scaling.scale)[:, scaling.kept]
    loss: Loss = LOGISTIC if classes else SQUARED
    if callable(own := settings.get("loss")):
        loss = OwnLoss(own, scaling.target_offset, scaling.target_scale, rows.targets)
    return Spec(
        method=METHODS[settings["method"]],
        units=units,
        most_units=most_units(settings, COMPACT_UNITS),
        init=init,
        basis=basis_of(settings["basis"]),
        shape=None if shape == "auto" else shape,
        fixed_radii=fixed_radii,
        alpha=None if _is(settings["alpha"], "auto") else settings["alpha"] / scaling.mean_weight,
        bias=bool(settings["bias"]),
        loss=loss,
        search=settings["search"] or Search(),
        most_joined=most_units(settings, 2 * COMPACT_UNITS),
    )


def _given_centers(init: Any, units: int | None, features: int) -> np.ndarray:
    centers = as_numbers(np.array(init, dtype=object), "init")
    centers = centers[:, None] if centers.ndim == 1 and features == 1 else centers
    if centers.ndim != 2 or centers.shape[1] != features or not 0 < len(centers) <= limits.UNITS:
        raise InputError(f"init has shape {centers.shape}. Give 1 to {limits.UNITS} centres of {features} values each.")
    if not np.isfinite(centers).all():
        raise InputError("init contains NaN or infinity. Give a number for every coordinate.")
    if units not in (None, len(centers)):
        raise InputError(f"init has {len(centers)} centres, but n_centers={units}. Leave n_centers at 'auto'.")
    return centers


def _given_radii(given: Any, units: int | None, features: int) -> np.ndarray:
    """A flat list is one radius for each input; or, where its length rules that out, for each unit."""
    radii = as_numbers(np.array(given, dtype=object), "radii")
    if not (np.isfinite(radii) & (radii > 0)).all():
        raise InputError(f"radii={given!r} must be positive numbers.")
    radii = radii[:, None] if radii.ndim == 1 and len(radii) != features else np.atleast_2d(radii)
    if radii.ndim != 2 or radii.shape[0] not in (1, units) or radii.shape[1] not in (1, features):
        raise InputError(
            f"radii has shape {np.shape(given)}. Give one number, one for each of the {features} inputs, "
            "or, with n_centers set, a row for each unit."
        )
    return radii
