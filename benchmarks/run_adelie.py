"""Times adelie in its own environment. Arguments: a folder of raw doubles written by peers.py, then the loss."""

import os
import sys
from functools import partial

import adelie
import numpy as np
from scipy import sparse
from timing import best_time


def read(name):
    return np.fromfile(name) if os.path.exists(name) else None


def main(folder, loss):
    os.chdir(folder)
    shape = tuple(read("shape").astype(int))
    y, weights, offset, lambdas = map(read, ["y", "weights", "offset", "lambdas"])
    family = {"gaussian": adelie.glm.gaussian, "deviance": adelie.glm.binomial, "poisson": adelie.glm.poisson}[loss]
    if os.path.exists("indptr"):
        X = sparse.csc_matrix((read("X"), read("indices").astype(np.int32), read("indptr").astype(np.int32)), shape)
        wrap = adelie.matrix.sparse
    else:
        X, wrap = read("X").reshape(shape, order="F"), adelie.matrix.dense

    def fit(threads):
        data = wrap(X, n_threads=threads), family(y, weights=weights)
        return adelie.grpnet(
            *data, offsets=offset, lmda_path=lambdas, early_exit=False, n_threads=threads, progress_bar=False
        )

    seconds, state = min((best_time(partial(fit, threads)) for threads in (1, 2)), key=lambda run: run[0])
    np.array(seconds).tofile("seconds")
    np.array(state.intercepts).tofile("intercepts")
    state.betas.toarray().tofile("coefficients")


if __name__ == "__main__":
    main(*sys.argv[1:])
