"""Run one job on each of several subsets of the rows."""

import numbers
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cache
from typing import Any, TypeVar

import numpy as np

from lars_bregman._arguments import require_at_most, require_number
from lars_bregman.inputs import Dataset, Matrix, is_out_of_core
from lars_bregman.paths.reporting import QUIET_SECONDS

MOST_JOBS = 1024

Task = TypeVar("Task")
Result = TypeVar("Result")


def check_n_jobs(n_jobs: Any) -> None:
    if n_jobs is not None:
        require_number(
            n_jobs, "n_jobs", lambda n: isinstance(n, numbers.Integral) and n != 0, "an integer other than 0"
        )
        require_at_most(n_jobs, MOST_JOBS, f"n_jobs={n_jobs}", "For every core or worker, give n_jobs=-1")


def run_all(
    job: Callable[[Dataset, Task], Result],
    data: Dataset,
    tasks: Sequence[Task],
    unit: str,
    n_jobs: int | None,
    progress: bool | None,
) -> list[Result]:
    """Call `job` for each task through joblib. The results do not depend on `n_jobs` or on the backend."""
    from joblib.parallel import Parallel, delayed, get_active_backend
    from tqdm import tqdm

    # As an argument of its own, X is sent to the workers once.
    shared = job, replace(data, X=None), data.X, is_out_of_core(data.X)
    calls = (delayed(_run)(*shared, task, f"{unit} {k + 1} of {len(tasks)}") for k, task in enumerate(tasks))
    n_jobs = n_jobs and min(n_jobs, len(tasks))  # joblib would start every worker, with or without a task
    delay = 0.0 if progress else QUIET_SECONDS
    streams = get_active_backend()[0].supports_return_generator  # "multiprocessing" gives all results at once
    with _one_blas_thread():  # for workers that are threads, since OpenBLAS has one limit for the whole process
        results = Parallel(n_jobs, return_as="generator" if streams else "list")(calls)
        return list(tqdm(results, total=len(tasks), unit=unit, leave=False, delay=delay, disable=progress is False))


def _run(
    job: Callable[[Dataset, Task], Result], data: Dataset, X: Matrix, out_of_core: bool, task: Task, name: str
) -> Result:
    if isinstance(X, np.memmap) and not out_of_core:  # joblib shares a large array as a memory map
        X = np.asarray(X)
    try:
        with _one_blas_thread():
            return job(replace(data, X=X), task)
    except ValueError as error:
        error.args = (f"In {name}, which has only some of the rows: {error}",)
        raise


def _one_blas_thread() -> AbstractContextManager[Any]:
    """Rounding depends on the number of BLAS threads, and workers with many each would crowd the cores."""
    return _thread_pools().limit(limits=1, user_api="blas")


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
