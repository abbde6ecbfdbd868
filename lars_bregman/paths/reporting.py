"""What a fit tells its user: progress, the reason it stopped, and warnings."""

import math
import os
import pathlib
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from inspect import currentframe

from lars_bregman.engine.stopping import PathEnds, Reason
from lars_bregman.inputs import Schema
from lars_bregman.inputs.messages import listing

QUIET_SECONDS = 3.0
_PACKAGE = str(pathlib.Path(__file__).parent.parent) + os.sep


def name_columns(columns: Iterable[int], schema: Schema) -> str:
    names = [schema.feature_names[column] for column in columns if column < schema.n_features]
    return listing(names) if names else ""


def describe_ending(ending: PathEnds, last: float, schema: Schema) -> str:
    if ending.reason is Reason.COMPLETE and last == 0:
        return "reached λ = 0"
    names = name_columns(ending.columns, schema)
    return ending.reason.value + (f" (columns {names})" if names else "")


def warn(message: str) -> None:
    """Warn at the user's own line, however deep inside the package the call is."""
    frame, level = currentframe(), 1
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, UserWarning, stacklevel=level)


@contextmanager
def progress_bar(first: float, last: float, progress: bool | None) -> Iterator[Callable[[float], None]]:
    """Yield a function to call with each λ. The bar runs on log λ, and by default appears only in a long fit."""
    wait = math.inf if progress is False else 0.0 if progress else QUIET_SECONDS
    last, bar, started = last or 1e-4 * first, None, None

    def report(lam: float) -> None:
        nonlocal bar, started
        if bar is None:
            started = started or time.monotonic()  # from the first point, so that compiling does not count
            if time.monotonic() - started < wait:
                return
            from tqdm.auto import tqdm

            bar = stack.enter_context(tqdm(total=1.0, leave=False, bar_format="{l_bar}{bar}| {elapsed}"))
        bar.set_description_str(f"λ = {lam:.3g}", refresh=False)
        bar.update(max(math.log(first / max(lam, last)) / math.log(first / last) - bar.n - 1e-12, 0.0))

    with ExitStack() as stack:
        yield report
