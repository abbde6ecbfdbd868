"""Requests that cannot fit are refused at once, with the remedy."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.model_selection import LeaveOneOut

from lars_bregman import bregman_lars, stability_selection, tune

ROWS = 20_000


@pytest.fixture
def tall():
    return np.random.default_rng(0).standard_normal((2, ROWS, 1))


@pytest.mark.parametrize("cv", [ROWS, LeaveOneOut(), np.arange(ROWS)], ids=["number", "splitter", "labels"])
def test_leaving_out_each_of_many_rows(tall, cv):
    with pytest.raises(ValueError, match=r"at most 12,500 splits.*cv=10"):
        tune(*tall, "gaussian", cv=cv)


def test_too_many_subsamples(tall):
    with pytest.raises(ValueError, match="Lower n_pairs"):
        stability_selection(*tall, "gaussian", n_pairs=10**9)


@pytest.mark.parametrize("categorical", [None, "policy"])
def test_an_identifier_is_refused_without_a_remedy_that_would_fail(tall, categorical):
    X = pd.DataFrame({"policy": [f"P{k}" for k in range(ROWS)]})
    with pytest.raises(ValueError, match=r"'policy'.*identifier.*rop it") as error:
        bregman_lars(X, tall[1], "gaussian", categorical=categorical)
    assert "categorical=" not in str(error.value)


def test_a_dense_view_of_a_huge_path():
    y, width = np.arange(1.0, 11), 500_000
    X = sparse.eye_array(10, width, format="csc")
    path = bregman_lars(X, y, "gaussian", fit_intercept=False, lambdas=np.geomspace(0.1, 3, 1001))
    for view in (lambda: path.coefficients, path.to_frame):
        with pytest.raises(ValueError, match=r"4 GB.*sparse_coefficients"):
            view()
    assert path.sparse_coefficients.shape == (1001, width)
    with pytest.raises(ValueError, match=r"4 GB.*path.at\(lam\).predict"):
        path.predict(sparse.csr_array((width, width)))


def test_too_many_unpenalized_columns(tall):
    X = pd.DataFrame({"postcode": np.arange(ROWS) % 15_000})
    with pytest.raises(ValueError, match=r"14,999 columns are unpenalized.*merge"):
        bregman_lars(X, tall[1], "gaussian", categorical="postcode", unpenalized="postcode")
