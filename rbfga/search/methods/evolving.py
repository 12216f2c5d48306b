"""What the methods with a search share: evolve the islands, and finish as the plan says."""

import copy
from dataclasses import replace

from rbfga.search.evolve.archipelago import Archipelago
from rbfga.search.evolve.job import Job
from rbfga.search.finish import front
from rbfga.search.finish.averaging import distilled_front
from rbfga.search.finish.front import Outcome
from rbfga.search.finish.leave_one_out import settled
from rbfga.search.finish.pruning import pruned_front
from rbfga.search.methods.two_stage import TwoStage
from rbfga.search.refine.readout import predictions, read_out

INTERRUPTED = "Interrupted."


class Evolving:
    def fit(self, job: Job) -> Outcome:
        """After Ctrl-C this returns the best so far, with `INTERRUPTED` as the reason."""
        if job.plan.breeding is None:
            return TwoStage().fit(job)
        if not job.plan.sized:
            units = job.plan.units if job.inherited is None else job.inherited.units
            job.task, job.plan = (
                replace(job.task, spec=replace(job.task.spec, units=units)),
                replace(job.plan, units=units),
            )
        archipelago = Archipelago(job)
        try:
            reason = archipelago.evolve()
            return replace(_finished(archipelago), stop_reason=reason)
        except KeyboardInterrupt:
            archipelago.make_sure_of_a_champion()
            return replace(_best_so_far(archipelago), stop_reason=INTERRUPTED)
        finally:
            job.workers.close()


def _finished(archipelago: Archipelago) -> Outcome:
    job, best = archipelago.job, archipelago.best()
    if best.fold is None or job.history.stop_asked:
        return _best_so_far(archipelago)
    return distilled_front(job, archipelago.islands) if job.plan.averaged else pruned_front(job, best)


def _best_so_far(archipelago: Archipelago) -> Outcome:
    task, island = archipelago.job.task, archipelago.best()
    champion = copy.deepcopy(island.champion)
    if island.fold is None:
        return settled(champion, task, archipelago.job.folds, champion.free_genes)
    train, held = (task.rows.take(part) for part in island.fold)
    read_out(champion, train, task.spec, held)
    predicted = predictions(champion, held, task.spec)
    read_out(champion, task.rows, task.spec)
    member = front.judged(champion, predicted, held)
    return Outcome([member], member, island.fold.held, predicted)
