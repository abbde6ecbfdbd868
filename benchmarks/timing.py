"""The one timing rule, also imported by the adelie script in its own environment."""

import time
from dataclasses import dataclass

MIN_RUNS, MAX_RUNS, BUDGET_SECONDS = 3, 30, 1.0


@dataclass(frozen=True)
class Measure:
    """One contestant's seconds or megabytes, with its optimality error and the error that it promised."""

    label: str
    value: float
    error: float | None = None
    tol: float | None = None
    unit: str = "s"
    note: str = ""


def let_threads_sleep():
    """BLAS and OpenMP workers spin for a while after a call, which would slow the next contestant."""
    time.sleep(0.3)


def best_time(call):
    """The shortest of several runs, so a warm one, and the last result."""
    let_threads_sleep()
    times = []
    while len(times) < MIN_RUNS or (len(times) < MAX_RUNS and sum(times) < BUDGET_SECONDS):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), result
