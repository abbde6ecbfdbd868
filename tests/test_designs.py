"""However X is held, the path is the same."""

import numpy as np
import pytest
from optimality import Judge
from scipy import sparse

from lars_bregman import bregman_lars, penalties
from lars_bregman.design import streamed


def problem(n=120, p=300):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 6, (n, p)) * (rng.random((n, p)) < 0.25)
    return X.astype(float), rng.poisson(np.exp(0.2 * (X[:, 0] - X[:, 1]))), rng.integers(0, 3, n)


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


def assert_same_path(path, expected):
    np.testing.assert_allclose(path.lambdas, expected.lambdas, rtol=1e-5)
    np.testing.assert_allclose(path.coefficients, expected.coefficients, atol=1e-5)
    np.testing.assert_allclose(path.intercepts, expected.intercepts, atol=1e-5)


FORMS = {
    "by columns": np.asfortranarray,
    "float32": lambda X: X.astype(np.float32),
    "float16 by columns": lambda X: np.asfortranarray(X, np.float16),
    "big-endian": lambda X: X.astype(">f8"),
    "uint8": lambda X: X.astype(np.uint8),
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "reversed": lambda X: X[::-1].copy()[::-1],
    "read-only": read_only,
    "list": np.ndarray.tolist,
    "csr": sparse.csr_array,
    "coo matrix": sparse.coo_matrix,
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_in_memory(form):
    X, y, _ = problem()
    held = FORMS[form](X)
    assert_same_path(*(bregman_lars(data, y, "poisson", lambda_min_ratio=0.2) for data in (held, X)))
    np.testing.assert_array_equal(held.toarray() if sparse.issparse(held) else held, X)


@pytest.mark.parametrize("penalty", ["adaptive", "scad", penalties.L1(l1_ratio=0.5)])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_sparse_equals_dense(penalty, fit_intercept):
    X, y, weights = problem()
    options = {"sample_weight": weights, "fit_intercept": fit_intercept, "lambda_min_ratio": 0.4}
    assert_same_path(*(bregman_lars(data, y, "poisson", penalty, **options) for data in (sparse.csc_array(X), X)))


@pytest.mark.parametrize("held_entries", [0, 5000, 2**24])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("order", "CF")
def test_memory_map(tmp_path, monkeypatch, held_entries, weighted, order):
    monkeypatch.setattr(streamed, "HELD_ENTRIES", held_entries)
    monkeypatch.setattr(streamed, "PART_ENTRIES", 10_000)
    X, y, weights = problem()
    options = {"sample_weight": weights if weighted else None, "lambda_min_ratio": 0.3}
    np.save(tmp_path / "X.npy", np.where((weights == 0)[:, None] & weighted, np.nan, X).astype(np.float32, order=order))
    path = bregman_lars(np.load(tmp_path / "X.npy", mmap_mode="r"), y, "poisson", **options)
    expected = bregman_lars(X, y, "poisson", **options)
    assert_same_path(path, expected)
    lam = path.knots[3:5].mean()
    np.testing.assert_allclose(path.at(lam).refit().coef, expected.at(lam).refit().coef, atol=1e-6)


@pytest.fixture
def cluster():
    distributed = pytest.importorskip("distributed")
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(silence_logs=50, **settings) as cluster, distributed.Client(cluster) as client:
        yield client


def test_dask_array_survives_the_loss_of_a_worker(cluster, monkeypatch):
    import dask.array

    X, y, weights = problem(p=40)
    lambdas = np.geomspace(0.3, 0.1, 4)
    passes, each = [], streamed.StreamedDesign.each

    def kill_a_worker_midway(*arguments):
        passes.append(None)
        if len(passes) == 8:
            cluster.restart_workers(list(cluster.nthreads())[:1])
        return each(*arguments)

    monkeypatch.setattr(streamed.StreamedDesign, "each", kill_a_worker_midway)
    on_cluster = dask.array.from_array(X, chunks=(50, 25)).persist()
    path = bregman_lars(on_cluster, y, "poisson", sample_weight=weights, lambdas=lambdas, progress=False)
    assert len(passes) > 8
    assert_same_path(path, bregman_lars(X, y, "poisson", sample_weight=weights, lambdas=lambdas))
    Judge(X, y, "poisson", sample_weight=weights).check_points(path)


def test_path_is_independent_of_the_callers_arrays():
    X, y, _ = problem(p=5)
    y = y.astype(float)
    path = bregman_lars(X, y, "poisson")
    lam = path.knots[1:3].mean()
    before = path.at(lam).coef
    X[:], y[:] = 0, 0
    np.testing.assert_array_equal(path.at(lam).coef, before)


@pytest.mark.parametrize("grid", [False, True])
def test_single_precision_on_tall_indicators_keeps_the_tolerance(grid):
    rng = np.random.default_rng(0)
    X = 1.0 * (rng.random((20_000, 12)) < 0.1)  # equal values round alike, so that their errors add up
    y, tol = rng.poisson(np.exp(X[:, 0] - 0.2 * X[:, 1])), 1e-6
    lambdas = 0.2 * np.geomspace(1, 1e-3, 200) if grid else None
    Judge(X, y, "poisson", tol=tol).check_points(bregman_lars(X, y, "poisson", lambdas=lambdas, tol=tol))
