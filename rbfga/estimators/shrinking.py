"""Categories with many levels, as a few scores a level.

A level's effects are its offset and its slopes in what the other inputs leave unexplained. Each effect that differs
between levels by more than chance is shrunk as a random effect is, and their leading directions are the scores.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.special import fdtrc

from rbfga.estimators.intake import Sample
from rbfga.network.encoding import OTHER, Column, Encoding
from rbfga.search.state.task import Fold
from rbfga.search.state.tuning import FOLDS

FEW_LEVELS, MANY_LEVELS = 10, 30  # between these, a level needs `AXIS_ROWS` to earn an axis
AXIS_ROWS = 10
FEWEST_ROWS = 5  # that a stored score may describe
MOST_SCORES = 3
EM_ROUNDS = 6
CHANCE = (0.005, 1e-5)  # that an offset, or a slope, is kept in vain; products have long tails, so slopes need more
EXPLAINING_FEATURES, SLOPES, OUTPUTS = 40, 8, 6  # the most that are used
SPREAD = 0.5  # of the first score: an indicator's


def is_allowed(settings: dict[str, Any]) -> bool:
    """Not where every row must be passed through, or where the user gave centres or radii for each indicator."""
    return settings["method"] != "exact" and isinstance(settings["init"], str) and np.ndim(settings["radii"]) == 0


def marked(encoding: Encoding, rows: int) -> Encoding:
    """Columns with too many levels for an axis each get scores, which are yet to be learned."""

    def mark(column: Column) -> Column:
        count = len(column.levels or ())
        many = count > MANY_LEVELS or (count > FEW_LEVELS and rows < AXIS_ROWS * count)
        return replace(column, fill=(0.0,), scores=((0.0,),) * count) if many else column

    return replace(encoding, columns=tuple(map(mark, encoding.columns)))


def as_before(encoding: Encoding, previous: Encoding) -> Encoding:
    """With the scores of an earlier network, whose units are placed on them."""
    scored = {column.name: column for column in previous.columns if column.scores is not None}
    return replace(encoding, columns=tuple(scored.get(column.name, column) for column in encoding.columns))


def pooled(encoding: Encoding, matrix: np.ndarray, sample: Sample) -> Encoding:
    """Levels with too few rows become one, `OTHER`. The codes in `matrix` and in the sample change to match."""
    columns = list(encoding.columns)
    for position in encoding.scored:
        names = np.array(columns[position].levels, dtype=object)
        codes = sample.matrix[:, position]
        counts = np.bincount(codes[codes >= 0].astype(int), minlength=len(names))
        kept = (counts >= FEWEST_ROWS) & (names != OTHER)
        recoded = np.where(kept, np.cumsum(kept) - 1, kept.sum())
        for codes in matrix[:, position], sample.matrix[:, position]:
            codes[codes >= 0] = recoded[codes[codes >= 0].astype(int)]
        levels = (*names[kept], *[OTHER] * (not kept.all()))
        columns[position] = replace(columns[position], levels=levels, scores=((0.0,),) * len(levels))
    return replace(encoding, columns=tuple(columns))


def scored(
    encoding: Encoding, sample: Sample, targets: np.ndarray, folds: list[Fold] | None
) -> tuple[Encoding, np.ndarray]:
    """The encoding with its scores, and the sample's (features, rows), in which no row's score knows its target.

    `targets` is (outputs, rows). Rows that are held out together are also left out of each other's scores.
    """
    learner = _Learner(encoding, sample, targets)
    everything, columns = np.arange(len(sample.matrix)), list(encoding.columns)
    whole = learner.effects(everything)
    directions = {}
    for position, effects in whole.items():
        turn = _directions(effects, learner.members[position].sum(axis=1))
        scores = effects.table @ turn
        columns[position] = replace(
            columns[position], fill=(0.0,) * turn.shape[1], scores=tuple(map(tuple, scores.tolist()))
        )
        if scores.any():
            directions[position] = turn
    encoding = replace(encoding, columns=tuple(columns))
    features = encoding.features(sample.matrix)
    for fold in _covering(folds or [], len(everything)) if directions else ():
        apart = learner.effects(fold.train, whole)
        for position, turn in directions.items():
            own = np.flatnonzero(encoding.owners == position)[: turn.shape[1]]
            features[np.ix_(own, fold.held)] = (learner.members[position].T @ (apart[position].table @ turn))[
                fold.held
            ].T
    return encoding, features


def findings(encoding: Encoding) -> list[str]:
    return [
        f"Categories: {column.name!r} has many levels; each is shrunk to {len(column.fill)} score(s)."
        if np.any(column.scores)
        else f"Categories: {column.name!r} is not used; its levels are too rare, or differ no more than by chance."
        for column in encoding.columns
        if column.scores is not None
    ]


def _covering(folds: list[Fold], rows: int) -> list[Fold]:
    """The folds; and first, for rows that none holds out, folds among those alone."""
    rest = np.delete(np.arange(rows), np.concatenate([np.arange(0), *(fold.held for fold in folds)]))
    parts = [slice(part, None, FOLDS) for part in range(min(FOLDS, len(rest)))]
    return [Fold(np.delete(rest, part), rest[part]) for part in parts] + folds


@dataclass(frozen=True)
class _Effects:
    table: np.ndarray  # (levels, effects), shrunk
    ratios: np.ndarray  # (outputs, effects of each): the variance between levels over the noise's; 0 if by chance


def _directions(effects: _Effects, counts: np.ndarray) -> np.ndarray:
    """(effects, scores)."""
    table = effects.table * np.sqrt(counts / max(counts.sum(), 1))[:, None]
    _, spreads, axes = np.linalg.svd(table, full_matrices=False)
    count = int(np.clip((spreads > 0.1 * spreads[0]).sum(), 1, MOST_SCORES))
    return axes[:count].T * SPREAD / (spreads[0] or 1.0)


def _standardised(values: np.ndarray) -> np.ndarray:
    values = values / np.abs(values).max(axis=0, initial=1e-300)
    spread = values.std(axis=0)
    return (values - values.mean(axis=0)) / np.where(spread > 0, spread, 1)


class _Learner:
    def __init__(self, encoding: Encoding, sample: Sample, targets: np.ndarray) -> None:
        self.weights, self.y = sample.weights / sample.weights.mean(), _standardised(targets.T)
        if self.y.shape[1] > OUTPUTS:
            self.y = self.y @ np.linalg.eigh(self.y.T @ self.y)[1][:, -OUTPUTS:]
        x = _standardised(encoding.features(sample.matrix).T).clip(-4, 4)
        strength = np.abs(x.T @ self.y).max(axis=1) + np.abs(np.square(x).T @ self.y).max(axis=1) / 2
        x = x[:, np.argsort(-strength, kind="stable")[: min(EXPLAINING_FEATURES, np.count_nonzero(x.any(axis=0)))]]
        self.sloped = np.c_[np.ones(len(x)), x[:, :SLOPES]]
        self.design = np.c_[np.ones(len(x)), x, np.abs(x), np.maximum(x - 1, 0), np.minimum(x + 1, 0)]
        self.members = {}  # (levels, rows); gaps and pooled levels belong to none
        for position in encoding.scored:
            levels, codes = encoding.columns[position].levels or (), sample.matrix[:, position]
            rows = np.flatnonzero(codes < len(levels) - (levels[-1] == OTHER))
            entries = np.ones(len(rows)), (codes[rows].astype(int), rows)
            self.members[position] = csr_array(entries, shape=(len(levels), len(codes)))

    def effects(self, rows: np.ndarray, whole: dict[int, _Effects] | None = None) -> dict[int, _Effects]:
        """By backfitting on those rows, and shrunk as much as the `whole` sample's effects were."""
        design, y, weights = self.design[rows], self.y[rows], self.weights[rows]
        weighted = design.T * weights
        solver = np.linalg.inv(weighted @ design + np.diag([1e-9] + [3.0] * (design.shape[1] - 1)))
        members = {position: one[:, rows] for position, one in self.members.items()}
        offsets, found = {position: np.zeros(y.shape) for position in members}, {}
        for _ in range(2):
            left = y - sum(offsets.values())
            left -= design @ (solver @ (weighted @ left))
            for position, member in members.items():
                left += offsets[position]
                ratios = None if whole is None else whole[position].ratios
                found[position], offsets[position] = _shrunk(member, weights, left, self.sloped[rows], ratios)
                left -= offsets[position]
        return found


def _shrunk(
    member: csr_array, weights: np.ndarray, left: np.ndarray, x: np.ndarray, ratios: np.ndarray | None
) -> tuple[_Effects, np.ndarray]:
    """A mixed model of each output in `left`, on the columns of x; and its fitted values.

    A level's effects are ``(x'Wx + diag(1 / ratios))^-1 x'Wy`` over its rows. Ratios that are not given come from EM.
    """
    rounds = EM_ROUNDS if ratios is None else 1
    ratios = _differing(member, weights, left, x) * 1.0 if ratios is None else ratios.copy()
    table, fitted = np.zeros((member.shape[0], *ratios.shape)), np.zeros(left.shape)
    present, shares = member.sum(axis=1) > 0, member.sum(axis=0) * weights
    for output in np.flatnonzero(ratios.any(axis=1)):
        used, y = np.flatnonzero(ratios[output]), left[:, output]
        z = x[:, used]
        grams = np.stack([member @ (z * (weights * one)[:, None]) for one in z.T], axis=1)
        for remaining in reversed(range(rounds)):
            doubts = np.linalg.inv(grams + np.diag(1 / ratios[output, used]))
            effects = np.einsum("lij,lj->li", doubts, member @ (z * (weights * y)[:, None]))
            fitted[:, output] = (member.T @ effects * z).sum(axis=1)
            if remaining:
                noise = shares @ (y * (y - fitted[:, output])) / shares.sum() + 1e-9
                ratios[output, used] = (effects**2 / noise + doubts.diagonal(0, 1, 2))[present].mean(axis=0)
        table[:, output, used] = effects
    return _Effects(table.reshape(len(table), -1), ratios), fitted


def _differing(member: csr_array, weights: np.ndarray, left: np.ndarray, x: np.ndarray) -> np.ndarray:
    """(outputs, columns of x): whether the effect differs between levels, by a one-way analysis of variance."""
    totals, counts = member @ weights, member.sum(axis=1)
    levels, differing = np.count_nonzero(counts), np.zeros((left.shape[1], x.shape[1]), bool)
    sizes = np.square(totals) / (member @ np.square(weights)).clip(1e-300)  # Kish's effective rows

    def means(values: np.ndarray) -> np.ndarray:
        return member @ (values * weights[:, None]) / totals.clip(1e-300)[:, None]

    x, inner = (values - member.T @ means(values) for values in (x, left))
    for effect in range(x.shape[1] if levels > 1 else 0):
        values = inner * x[:, effect, None] if effect else left
        level_means = means(values)
        between = sizes @ np.square(level_means - totals @ level_means / totals.sum()) / (levels - 1)
        within = sizes @ means(np.square(values - member.T @ level_means)) / max(sizes.sum() - levels, 1) + 1e-12
        chance = fdtrc(levels - 1, counts.sum() - levels, between / within)
        differing[:, effect] = chance < CHANCE[effect > 0] / left.shape[1]
    return differing
