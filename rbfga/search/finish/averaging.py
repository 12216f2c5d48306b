"""Finishing a search whose islands each held out different rows: average them, and distil the average."""

import copy
from collections.abc import Callable
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from rbfga.core.losses import LOGISTIC, SQUARED, Loss
from rbfga.search.evolve.island import Island
from rbfga.search.evolve.job import Job
from rbfga.search.finish import front
from rbfga.search.finish.distilling import shaken_rows, trimmed_mean
from rbfga.search.finish.front import Member, Outcome
from rbfga.search.finish.parsimony import few_gaussians
from rbfga.search.finish.pruning import resized
from rbfga.search.refine.readout import polished, predictions, read_out
from rbfga.search.state import tuning
from rbfga.search.state.chromosome import Chromosome
from rbfga.search.state.evaluation import mean_squared_errors, outputs
from rbfga.search.state.rows import Rows
from rbfga.search.state.task import Fold, Task


def distilled_front(job: Job, islands: list[Island]) -> Outcome:
    """Refit the champions on all the rows, and fit networks of every size to their average."""
    task, budget, spec, finishing = job.task, job.budget, job.task.spec, job.plan.finishing
    folds = [island.fold for island in islands if island.fold]
    # A search that stalled early has little to distil.
    spare = budget.left() if budget.timed else finishing * min(budget.total, budget.spent / (1 - finishing))
    unlabelled = shaken_rows(task, [island.champion for island in islands], job.rng)
    jobs = [(island.champion, island.fold, unlabelled) for island in islands]
    champions, held_out, votes = zip(
        *job.map(_refit, jobs, [budget.each(tuning.POLISH_SHARE * spare, len(jobs))] * len(jobs)), strict=True
    )
    held_rows, held_scores = np.concatenate([fold.held for fold in folds]), np.hstack(held_out)
    held = task.rows.take(held_rows)
    # Out of fold, the champions show how far to trust their own confidence.
    factors = np.geomspace(0.125, 2, 33) if spec.loss is LOGISTIC else np.ones(1)
    trust = min(factors, key=lambda factor: held.mean(spec.loss.value(factor * held_scores, held.targets)))
    opinions = [trust * held_scores, *(adviser.left_out[:, held_rows] for adviser in job.advisers)]
    shares = _shares(opinions, held, spec.loss)
    held_predictions = spec.loss.mean(np.tensordot(shares, opinions, 1))
    average = front.judged(champions[0], held_predictions, held)

    teacher = shares[0] * trust * trimmed_mean(votes, spec.loss is not LOGISTIC)
    for adviser, say in zip(job.advisers, shares[1:], strict=True):
        teacher += say * adviser.scores(unlabelled.points) if say else 0
    taught = Rows(unlabelled.points, teacher)
    cut = len(taught) * 7 // 8
    taught, judges = taught.take(slice(cut)), taught.take(slice(cut, None))
    judges = Rows(judges.points, spec.loss.mean(judges.targets))
    members = [
        front.judged(one, spec.loss.mean(vote[:, cut:]), judges) for one, vote in zip(champions, votes, strict=True)
    ]
    spare = 0.95 * budget.left() if budget.timed else (1 - tuning.POLISH_SHARE) * spare
    students, plain = _students(job, members, taught, judges, spare)
    typical = np.median([member.error for member in members])
    variance = np.var([spec.loss.mean(vote[:, cut:]) for vote in votes], axis=0, ddof=len(votes) > 1).mean(axis=1)
    variance, members = variance * shares[0] ** 2, members + students
    is_matched = min(one.error for one in members) < tuning.CLEAR_GAIN * average.error
    # One champion errs more than their average does.
    kept = 1 - np.minimum(tuning.TEAM_GAIN * variance / average.errors.clip(1e-300), 0.25)
    average = replace(average, errors=kept * average.errors, mistakes=kept.mean() * average.mistakes)
    members = [_expected(one, average, variance / len(votes), task, held) for one in members]
    for member in plain:  # a training error would not show a spike between the rows
        distance = mean_squared_errors(predictions(member.chromosome, judges, spec), judges).mean()
        if distance < typical + average.error / 3:
            predicted = _by_akaike(member.chromosome, held, task)
            members.append(Member(member.chromosome, mean_squared_errors(predicted, held), predicted=predicted))
    members = front.pareto(members)
    may_join = shares[0] == 1 and len(votes) <= 4 and sum(one.units for one in champions) <= job.plan.committee
    if may_join and not is_matched and members[-1].error >= average.error:
        whole = _committee(champions, trust, average)
        members = [*(one for one in members if one.units < whole.units), whole]
        return Outcome(members, whole, held_rows, held_predictions)
    return Outcome(members, front.smallest_tied(members), held_rows, held_predictions)


def _students(
    job: Job, champions: list[Member], taught: Rows, judges: Rows, spare: float
) -> tuple[list[Member], list[Member]]:
    """Networks that were fitted to the average, and a few Gaussians that were fitted to the targets."""
    spec, nearest = job.task.spec, sorted(champions, key=lambda member: member.error)
    if not job.plan.sized:  # then the shared genes matter most, and two champions' are tried
        calls = [(one, champions, [spec.units], taught, judges) for one in (nearest * 2)[:2]]
        return [*chain(*job.map(_distil, calls, [job.budget.each(spare, 2)] * 2))], []
    top = min(tuning.STUDENT_UNITS * np.median([one.units for one in champions]), spec.most_units, len(job.task.rows))
    top = max(int(top), nearest[0].units)
    branches = [sizes for sizes in ([top], front.sizes_below(0.7 * top)) if sizes]
    work: list[Any] = [(_distil, nearest[0], champions, sizes, taught, judges) for sizes in branches]
    work.append((few_gaussians, [one.chromosome for one in champions]))
    # The smaller networks' share is split, and the two parts follow each other on one worker.
    each = job.budget.each(spare, len(branches))
    *distilled, plain = job.map(_apply, work, [each, *[each * 2 / 3] * len(branches[1:]), each / 3])
    return [*chain(*distilled)], plain


def _expected(student: Member, average: Member, noise: np.ndarray, task: Task, held: Rows) -> Member:
    """A student's distance from the average adds to that one's error, except for what is the average's own `noise`.

    Not all of that noise shows. So a student with few genes may claim Akaike's estimate instead, on the same rows,
    though no less than the average's error.
    Small distances in probability can be large in log loss, so a classifier gets neither allowance.
    """
    chromosome, errors = student.chromosome, average.errors + student.errors
    predicted = None
    if task.spec.loss.is_squared:
        errors -= np.minimum(noise, 0.75 * student.errors)
        if _genes_per_row(chromosome, task) < tuning.AKAIKE_GENES:
            predicted = _by_akaike(chromosome, held, task)
            errors = np.minimum(errors, np.maximum(mean_squared_errors(predicted, held), average.errors))
    return Member(chromosome, errors, student.mistakes + average.mistakes, predicted=predicted)


def _genes_per_row(chromosome: Chromosome, task: Task) -> float:
    return (chromosome.free_genes + chromosome.weights.size) / task.rows.targets.size


def _by_akaike(chromosome: Chromosome, rows: Rows, task: Task) -> np.ndarray:
    """Predictions for rows that it has seen, with the errors that it would make on others."""
    factor = front.akaike(_genes_per_row(chromosome, task)) ** 0.5
    return rows.targets + factor * (outputs(chromosome, rows) - rows.targets)


def _committee(champions: tuple[Chromosome, ...], trust: float, measured: Member) -> Member:
    """The average itself, as one network: a few champions are hardly larger than a student that matches them."""
    parts = [copy.deepcopy(champion) for champion in champions]
    for part in parts:
        part.weights = trust / len(parts) * part.weights
    return Member(parts[0], measured.errors, measured.mistakes, partners=tuple(parts[1:]))


def _shares(opinions: list[np.ndarray], held: Rows, loss: Loss) -> np.ndarray:
    """By a power of each one's held-out loss. Weights that were fitted to so few rows would fit their noise."""
    losses = np.nan_to_num([held.mean(loss.value(scores, held.targets)) for scores in opinions], nan=np.inf) + 1e-300
    losses[0] *= tuning.TEAM[loss is LOGISTIC]
    shares = (losses.min() / losses) ** (tuning.ADVICE * np.sqrt(len(held) / tuning.FEW_ROWS))
    shares *= shares > 2 * tuning.TIE
    return shares / shares.sum()


def _apply(task: Task, rng: np.random.Generator, function: Callable[..., list[Member]], *rest: Any) -> list[Member]:
    return function(task, rng, *rest)


def _refit(
    task: Task, rng: np.random.Generator, champion: Chromosome, fold: Fold, unlabelled: Rows
) -> tuple[Chromosome, np.ndarray, np.ndarray]:
    """Predict a champion's held-out rows, then let it learn from them too, and label the rows for the students."""
    champion, held, spec = copy.deepcopy(champion), task.rows.take(fold.held), task.spec
    if not spec.loss.is_squared:
        read_out(champion, task.rows.take(fold.train), spec, held)
    held_scores = outputs(champion, held)
    champion = polished(champion, task.rows, spec, rng)
    return champion, held_scores, outputs(champion, unlabelled).astype(np.float32)


def _student(nearest: Member, champions: list[Member], may_change_ridge: bool) -> tuple[Chromosome, Chromosome]:
    """From a champion that is near the average; and the units that it may take from the others."""
    prior, ridge = tuning.STUDENT
    student = nearest.chromosome.clone()
    student.anchors, student.error = student.genes.copy(), max(nearest.error, 1e-12)
    traits = student.traits
    student.change(
        noisy=True,
        prior=prior,
        alpha=traits.alpha * (ridge if may_change_ridge else 1),
        shape="elliptical" if traits.shape == "aligned" else traits.shape,
    )
    offered = student.clone()
    for member in champions:
        if member is not nearest and member.chromosome.traits.view.key == traits.view.key:
            offered.add(member.chromosome)
    return student, offered


def _distil(
    task: Task,
    rng: np.random.Generator,
    nearest: Member,
    champions: list[Member],
    sizes: list[int],
    taught: Rows,
    judges: Rows,
) -> list[Member]:
    """`taught` holds the average's scores, and `judges` its predictions."""
    student, offered = _student(nearest, champions, task.spec.alpha is None)
    # The average is free of noise, so its own ridge would shrink until the network could spike between rows.
    spec, scores = replace(task.spec, alpha=student.traits.alpha, loss=SQUARED), taught.targets
    if task.spec.loss is not LOGISTIC:
        return resized(student, sizes, taught, judges, spec, rng, offered)
    # Log-odds are smooth, and so easier to learn than probabilities. They matter most where the class is in doubt.
    doubt, scores = 1 - LOGISTIC.mean(scores).max(axis=0) + 3 * tuning.TIE, scores - scores.mean(axis=0)
    spread = scores.std() + 1e-12
    rows = Rows(taught.points, scores / spread, doubt / doubt.mean())
    students = [member.chromosome for member in resized(student, sizes, rows, rows.head(1), spec, rng, offered)]
    for one in students:
        one.weights = spread * one.weights
    return [front.judged(one, predictions(one, judges, task.spec), judges) for one in students]
