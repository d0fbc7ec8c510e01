"""The search loop of HORD."""

import numpy as np

from paretune.arguments import flag, whole_number
from paretune.kernels.arrays import Floats, Indices
from paretune.kernels.designs import latin_hypercube
from paretune.samplers.base import Proposals, Results, Sampler, State
from paretune.samplers.candidates.pools import CandidatePool, perturbed, pool_near, table_pool, uniform_pool
from paretune.samplers.hord.merit import WEIGHTS, best_candidate
from paretune.samplers.hord.neighbours import blocks, locally_worst, nearest_distances
from paretune.samplers.hord.schedule import StepSize, is_success, move_probability
from paretune.samplers.training_targets import TrainingTargets, margins, predicted_violations
from paretune.surrogates.embedding import UNIT_APART, Embedding
from paretune.surrogates.growing_rbf import GrowingRBF
from paretune.surrogates.targets import clip_outliers

CANDIDATES_PER_SETTING = 100
# A pool is bounded in rows, and for very wide spaces in values.
MAX_CANDIDATES = 5000
MAX_POOL_VALUES = 1_000_000
# A larger batch takes several pools, so that its last picks are still among the best.
CANDIDATES_PER_PICK = 10
# Candidates keep this distance from all trials, times the root of the number of settings.
MIN_DISTANCE = 0.001
# Just above 1, since the two distances that it compares are rounded differently.
FAILURE_REACH = 1.001
# A failed trial gets the worst values of so many results around it.
FAILURE_NEIGHBOURS = 5
# Past the first size, the RBF is fitted again to so many results nearest to the best.
MAX_FITTED = 1500
LOCAL_FITTED = 1000
# Candidates keep their distance from so many of the latest running trials.
MAX_RUNNING = 500
# Evaluations after the design that the schedule plans for, when there is no budget.
MIN_PLANNED = 100
PLANNED_PER_SETTING = 10
MAX_DESIGN = 100_000
NOT_YET = np.iinfo(np.int64).max


class HORD(Sampler):
    """Fits a cubic RBF to the results, and searches it by moving ever fewer settings of the best trial.

    The method is by Ilievski, Akhtar, Feng and Shoemaker (AAAI 2017).

    Args:
        design: The size of the first Latin hypercube. By default it is 2(D + 1) for D settings, and at most
            half the budget.
        restarts: Whether a search that has converged begins again.
    """

    def __init__(self, *, design: int | None = None, restarts: bool = True) -> None:
        self.design = design if design is None else whole_number(design, "design", 1, MAX_DESIGN)
        self.restarts = flag(restarts, "restarts")

    def start(self) -> None:
        self._dimensions = max(int((self.problem.space.levels > 1).sum()), 1)
        self._embedding = Embedding(self.problem.space, UNIT_APART)
        self._observed = self._picks = 0
        self._begin_run(0, np.empty(0, dtype=np.int64))

    def _begin_run(self, first: int, members: Indices) -> None:
        # Trial numbers: the run's first, the first after its design, and the first to count in a streak.
        self._first = first
        self._first_step = self._first_counted = NOT_YET
        # The rows of `problem.results()` that the RBF is fitted to.
        self._members = members
        self._rbf = GrowingRBF([])
        self._step = StepSize()

    def observe(self, results: Results) -> None:
        # Earlier runs are forgotten, except for where trials fail.
        rows = self._observed + np.flatnonzero((results.numbers >= self._first) | results.failed)
        self._observed += len(results)
        self._members = np.append(self._members, rows)
        if (results.numbers >= self._first_counted).any():
            self._adapt_step(len(rows))
        if len(self._members) > MAX_FITTED:
            self._keep_local_members()

    def _adapt_step(self, new: int) -> None:
        results = self.problem.results()[self._members]
        losses = clip_outliers(self.problem.final_losses(results))
        for row in range(len(results) - new, len(results)):
            if results.numbers[row] >= self._first_counted:
                succeeded = is_success(losses[: row + 1], results.violations[: row + 1])
                if self._step.record(succeeded, self._dimensions):
                    # The trials that have already started say nothing about the new step size.
                    self._first_counted = self.problem.trial_count
                    return

    def _keep_local_members(self) -> None:
        results = self.problem.results()[self._members]
        leaders = TrainingTargets.of(self.problem, results).leaders
        centres = self._embedding(results.unit[leaders])
        distances = np.concatenate(
            [nearest_distances(self._embedding(unit), centres) for unit in blocks(results.unit)]
        )
        distances[leaders] = -1
        kept = np.sort(np.argsort(distances, kind="stable")[:LOCAL_FITTED])
        self._members = self._members[kept]
        self._rbf = GrowingRBF([])

    def propose(self, count: int) -> Proposals:
        problem = self.problem
        if self._should_restart():
            failed = problem.results().failed[self._members]
            self._begin_run(problem.trial_count, self._members[failed][-LOCAL_FITTED:])
        if self._first_step == NOT_YET and len(design := self._open_run()):
            return Proposals(problem.space.decode(design))
        results = problem.results()[self._members]
        if results.failed.all():
            return Proposals(problem.untried.uniform(count, self.rng))
        self._first_counted = min(self._first_counted, problem.trial_count)
        training = TrainingTargets.of(problem, results)
        pool = self._pool(results.unit[training.leaders])
        if not (picks := self._pick(pool, results, training, count)):
            pool = uniform_pool(problem, CANDIDATES_PER_SETTING, self.rng)
            picks = self._pick(pool, results, training, count)
        return Proposals(pool.cells[picks] if picks else problem.untried.uniform(1, self.rng))

    def _design_size(self) -> int:
        full = min(2 * (self._dimensions + 1), LOCAL_FITTED)
        budget = self.problem.budget.trials
        return self.design or (full if budget is None else min(full, max(budget // 2, 1)))

    def _should_restart(self) -> bool:
        if not (self.restarts and self._step.has_converged) or self.problem.untried.table is not None:
            return False
        budget = self.problem.budget.trials
        return budget is None or budget - self.problem.trial_count >= 2 * self._design_size()

    def _open_run(self) -> Floats:
        """Return the design. Results from elsewhere stand in for it, but hand-picked starts come on top."""
        problem = self.problem
        at_hand = int((~problem.results().failed[self._members]).sum()) - len(problem.enqueued())
        size = max(self._design_size() - max(at_hand, 0), 0)
        self._first_step = problem.trial_count + size
        # A second centred design would try the same values of each setting again.
        return latin_hypercube(size, len(problem.space), self.rng, centred=self._first == 0)

    def _pool(self, leaders: Floats) -> CandidatePool:
        problem, dimensions = self.problem, self._dimensions
        if (rows := table_pool(problem, MAX_CANDIDATES, self.rng)) is not None:
            return rows
        if problem.budget.trials is None:
            planned = max(MIN_PLANNED, PLANNED_PER_SETTING * dimensions)
        else:
            planned = problem.budget.trials - self._first_step
        probability = move_probability(dimensions, max(problem.trial_count - self._first_step, 0), planned)
        affordable = 1 + MAX_POOL_VALUES // self._embedding.width
        size = min(CANDIDATES_PER_SETTING * dimensions, MAX_CANDIDATES, affordable)
        centres = leaders[np.arange(size) % len(leaders)]
        # A front usually reaches the ends of some ranges, which a reflected move never lands on.
        clip = problem.objective_count > 1
        moved = perturbed(problem.space, centres, self._step.sigma, probability, self.rng, clip=clip)
        return pool_near(problem, moved)

    def _pick(
        self, pool: CandidatePool, results: Results, training: TrainingTargets, count: int
    ) -> list[int]:
        """Choose rows of the pool one by one, each of which then counts as tried."""
        if not len(pool.cells):
            return []
        objectives = self.problem.objective_count
        points = self._embedding(pool.unit)
        tried = self._embedding(results.unit)
        targets = locally_worst(tried, training.targets, results.failed, FAILURE_NEIGHBOURS)
        predicted, distances = self._rbf.fitted(tried, targets).predict_with_distance(points)
        if results.failed.any():
            # A candidate that lies nearest to a failed trial would probably fail too, so it counts as tried.
            distances[nearest_distances(points, tried[results.failed]) < FAILURE_REACH * distances] = 0
        if len(running := self.problem.running(MAX_RUNNING)):
            distances = np.minimum(distances, nearest_distances(points, self._embedding(running)))
        violations = predicted_violations(predicted, objectives)
        front = training.targets[training.leaders, :objectives]
        behind = margins(predicted[:, :objectives], front)

        picks: list[int] = []
        for _ in range(min(count, max(len(points) // CANDIDATES_PER_PICK, 1))):
            if picks:
                distances = np.minimum(distances, nearest_distances(points, points[picks[-1:]]))
            is_apart = distances >= MIN_DISTANCE * np.sqrt(self._dimensions)
            is_within = is_apart & (violations == 0)
            if not is_apart.any():
                break
            values, is_eligible = (behind, is_within) if is_within.any() else (violations, is_apart)
            picks.append(best_candidate(values, distances, WEIGHTS[self._picks % len(WEIGHTS)], is_eligible))
            self._picks += 1
        return picks

    def state(self) -> State:
        counts = [self._observed, self._picks, self._first, self._first_step, self._first_counted]
        return {
            "counts": np.array(counts),
            "step": np.array([self._step.sigma, self._step.streak]),
            "members": self._members,
            "sizes": np.array(self._rbf.sizes, dtype=np.int64),
        }

    def restore(self, state: State) -> None:
        counts = state["counts"].tolist()
        self._observed, self._picks, self._first, self._first_step, self._first_counted = counts
        self._step = StepSize(*state["step"].tolist())
        self._members = state["members"]
        self._rbf = GrowingRBF(state["sizes"].tolist())
