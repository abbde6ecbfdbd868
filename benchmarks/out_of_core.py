"""Fit X that is not in memory: `python -m benchmarks.out_of_core wide`, `tall` or `cluster`. Needs Linux."""

import argparse
import pathlib
import re
import tempfile
import threading
import time
from unittest import mock

import numpy as np
from scipy import special

from lars_bregman import bregman_lars
from lars_bregman.design.streamed import StreamedDesign

SHAPES = {"wide": (2_000, 500_000), "tall": (2_000_000, 500), "cluster": (200_000, 100)}
EFFECTS = 0.8 ** np.arange(20) * (-1) ** np.arange(20)


def fill(X):
    """Write independent normal columns to X, and return labels that depend on the first 20."""
    rng, height = np.random.default_rng(0), 2**24 // X.shape[1]
    for top in range(0, len(X), height):
        X[top : top + height] = rng.standard_normal(X[top : top + height].shape, np.float32)
    eta = np.concatenate([X[top : top + height, :20] @ EFFECTS for top in range(0, len(X), height)])
    return rng.random(len(X)) < special.expit(eta)


def fit(X, y):
    start = time.perf_counter()
    path = bregman_lars(X, y, "deviance", lambdas=np.geomspace(0.2, 0.035, 20), tol=1e-4, progress=False)
    return path, time.perf_counter() - start


def compare(path, X, y):
    in_memory, seconds = fit(X, y)
    difference = abs(path.sparse_coefficients - in_memory.sparse_coefficients).max()
    print(f"in memory: {seconds:.1f} s; largest difference in a coefficient {difference:.0e}")


def own_megabytes():
    """Resident memory without the pages of mapped files, which the system may drop at any time."""
    return int(re.search(r"RssAnon:\s*(\d+)", pathlib.Path("/proc/self/status").read_text())[1]) / 1024


def on_disk(shape, file):
    y = fill(np.lib.format.open_memmap(file, "w+", np.float32, shape))
    samples, done = [own_megabytes()], threading.Event()

    def watch():
        while not done.wait(0.005):
            samples.append(own_megabytes())

    threading.Thread(target=watch, daemon=True).start()
    path, seconds = fit(np.load(file, mmap_mode="r"), y)
    done.set()
    print(f"{shape} from disk: {seconds:.1f} s, peak {max(samples):.0f} MB, {len(path.supports[-1])} columns selected")
    compare(path, np.load(file), y)


def on_cluster(shape):
    import dask.array
    from distributed import Client

    X, each, traffic = np.empty(shape, np.float32), StreamedDesign.each, []
    y = fill(X)

    def counted(design, task, per_row, *shared):
        results = list(each(design, task, per_row, *shared))
        traffic.append(getattr(per_row, "nbytes", 0) + sum(result.nbytes for result in results))
        return iter(results)

    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"):
        spread = dask.array.from_array(X, chunks=(len(X) // 4, -1)).persist()
        with mock.patch.object(StreamedDesign, "each", counted):
            path, seconds = fit(spread, y)
    passes, per_row = len(traffic) / len(path.lambdas), sum(traffic) / len(path.lambdas) / len(X)
    print(f"{shape} on two workers: {seconds:.1f} s; for each λ, {passes:.1f} passes and {per_row:.0f} bytes a row")
    compare(path, X, y)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=SHAPES)
    parser.add_argument("folder", nargs="?", help="where to write the temporary 4 GB file")
    arguments = parser.parse_args()
    if arguments.job == "cluster":
        on_cluster(SHAPES["cluster"])
    else:
        with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
            on_disk(SHAPES[arguments.job], pathlib.Path(folder) / "X.npy")
