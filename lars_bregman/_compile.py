"""How kernels are compiled: cached on disk, without the GIL, and keeping NaN and infinity meaningful."""

import gc
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar, cast

import numba
import numpy as np

from lars_bregman._types import Floats

Function = TypeVar("Function", bound=Callable[..., object])

# Kernels allocate nothing, which spares them numba's runtime and its counting of references.
_OPTIONS = {
    "fastmath": {"reassoc", "contract"},
    "error_model": "numpy",
    "nogil": True,
    "no_cfunc_wrapper": True,
    "_nrt": False,
}


def _can_cache() -> bool:
    """Whether numba finds a folder to write to. Without one, each process compiles anew."""
    try:
        numba.njit(cache=True)(_can_cache)
    except RuntimeError:
        return False
    return True


CACHE = _can_cache()
# numba's cache watches only a kernel's own file, so the name that it is kept under covers the others.
_SOURCES = [*sorted(Path(__file__).parent.glob("engine/*.py")), Path(__file__)]
_EDITION = f"{zlib.crc32(b''.join(source.read_bytes() for source in _SOURCES)):08x}"


@contextmanager
def _collection_paused() -> Iterator[None]:
    """Compiling makes so many objects that Python would spend a tenth of the time looking for garbage among them."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def kernel(function: Function) -> Function:
    """Compile a function that Python calls."""
    function.__qualname__ += f"_{_EDITION}"
    dispatcher = numba.njit(cache=CACHE, **_OPTIONS)(function)
    dispatcher.compile = _collection_paused()(dispatcher.compile)
    return cast(Function, dispatcher)


def subroutine(function: Function) -> Function:
    """Compile a function that only kernels call. Leaving out its Python wrapper shortens the first run."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def aligned(rows: int, width: int, make: Callable[[int], Floats] = np.empty) -> Floats:
    """A matrix that starts on a cache line, so that a kernel's widest loads do not straddle two."""
    room = make(rows * width + 8)
    start = -room.__array_interface__["data"][0] % 64 // 8
    return room[start : start + rows * width].reshape(rows, width)
