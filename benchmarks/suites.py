"""The table of jobs: what is measured, on which problems, against what, and the target."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from . import ours, peers
from .problems import FRESH, HUGE_SPARSE, MANY_COLUMNS, MANY_ROWS, STANDARD, CsvFile, Problem, Simulated
from .timing import Measure

SCALING_SUPPORT = 50
SMALL = [Simulated("small", 100, 20, "deviance", 0)]


@dataclass(frozen=True)
class Job:
    """A speed-up (reference / ours, at least the target), or with `is_cost` a cost (ours / reference, at most)."""

    title: str
    sources: Sequence[Simulated | CsvFile]
    ours: Callable[[Problem], Measure]
    reference: Callable[[Problem], Measure]
    each: float | dict[str, float] | None = None
    mean: float | None = None
    is_cost: bool = False

    def target(self, name: str) -> float | None:
        return self.each.get(name) if isinstance(self.each, dict) else self.each


cost = partial(Job, is_cost=True)


def named(*names: str) -> list[Simulated]:
    return [source for source in STANDARD if source.name in names]


def limit(value: float, unit: str) -> Callable[[Problem], Measure]:
    return lambda _: Measure("limit", value, unit=unit)


def size_of_x(problem: Problem) -> Measure:
    return Measure("size of X", problem.X.nbytes / 1e6, unit="MB")


def grid_job(sources, each=2, mean=None) -> Job:
    return Job("100 λ at tol=1e-4", sources, ours.grid, peers.faster_default, each, mean)


def knot_jobs(sources) -> list[Job]:
    return [
        Job("every knot, against default peers", sources, ours.knots, peers.faster_default, {"wide": 2}, mean=1.5),
        Job("every knot, against tight glmnet", sources, ours.knots, peers.tight_glmnet, each=5, mean=20),
    ]


def scaling_job(axis: str, sources, divisors: tuple[int, int], quantity: str, measure) -> Job:
    def a_tenth(problem):
        corner = problem.corner(*(size // divisor for size, divisor in zip(problem.X.shape, divisors, strict=True)))
        return measure(corner, "a tenth", max_features=SCALING_SUPPORT)

    title = f"{quantity} for ten times the {axis}, to {SCALING_SUPPORT} features"
    return cost(title, sources, partial(measure, max_features=SCALING_SUPPORT), a_tenth, each=12)


def feature_jobs(files: list[CsvFile]) -> list[Job]:
    exponential = [replace(source, loss="exponential") for source in named("paper-binary", "wide")]
    concave = {penalty: partial(ours.concave, penalty=penalty) for penalty in ("scad", "mcp")}
    sparse_memory = partial(ours.memory, whole_process=True, max_features=200)
    reviews = [CsvFile(file.path, above) for file in files if file.name == "we8there" for above in (3, None)]
    return [
        Job("exponential loss, every knot", exponential, ours.knots, peers.glmnet, each=20),
        *(
            cost(f"{name.upper()} over L1", STANDARD, measure, partial(ours.l1_over_range_of, penalty=name), each=3)
            for name, measure in concave.items()
        ),
        Job("MCP, every knot, against 100 λ", named("gauss"), concave["mcp"], peers.skglm_mcp, each=2),
        cost("loss from callables", named("square", "tall", "tall-count"), ours.from_callables, ours.knots, each=3),
        cost("componentwise weights", named("big-wide"), ours.componentwise_weights, ours.knots, each=1),
        Job("sparse X, 100 λ at tol=1e-4 (needs we8there in --data)", reviews, ours.grid, peers.glmnet, each=1),
        cost("whole process, sparse X to 200 features", [HUGE_SPARSE], sparse_memory, limit(1000, "MB"), each=1),
    ]


def suites(files: list[CsvFile]) -> dict[str, list[Job]]:
    def path_memory(problem):
        return ours.memory(problem, lambda_min_ratio=problem.ratio)

    return {
        "grid": [grid_job(STANDARD)],
        "knots": [
            *knot_jobs(STANDARD),
            Job("every knot, against lars_path", named("gauss"), ours.knots, peers.lars_path, each=3),
        ],
        "fresh": [grid_job(FRESH), *knot_jobs(FRESH)],
        "real": [grid_job(files, each=1, mean=2)],
        "scaling": [
            scaling_job(*axis, *quantity)
            for axis in [("rows", MANY_ROWS, (10, 1)), ("columns", MANY_COLUMNS, (1, 10))]
            for quantity in [("time", ours.timed), ("memory", ours.memory)]
        ],
        "features": feature_jobs(files),
        "tuning": [
            Job("default 10-fold tune", named("paper-binary", "wide", "big-wide"), ours.tune, peers.cv_glmnet, each=2),
            cost("select on as many held-out rows", STANDARD, ours.select, ours.knots, each=1),
        ],
        "startup": [
            cost("first import and fit", SMALL, lambda _: ours.startup()["first"], limit(10, "s"), each=1),
            cost("later import and fit", SMALL, lambda _: ours.startup()["later"], limit(1.5, "s"), each=1),
            cost("peak memory beyond X and the imports", named("big-wide"), path_memory, size_of_x, each=1.5),
        ],
    }
