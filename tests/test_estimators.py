"""The scikit-learn estimators."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import Lasso, LogisticRegression
from sklearn.metrics import d2_tweedie_score, r2_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

from lars_bregman import bregman_lars, losses, penalties, select_by_information, tune
from lars_bregman.estimators import (
    BregmanLarsClassifier,
    BregmanLarsClassifierCV,
    BregmanLarsRegressor,
    BregmanLarsRegressorCV,
)

ESTIMATORS = [BregmanLarsRegressor(), BregmanLarsClassifier(), BregmanLarsRegressorCV(), BregmanLarsClassifierCV()]


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((150, 6))
    return X, X[:, :3] @ [1.5, -1, 0.7] + rng.standard_normal(150)


@pytest.fixture
def claims():
    rng = np.random.default_rng(1)
    X, offset = rng.standard_normal((200, 5)), rng.normal(size=200)
    return X, rng.poisson(np.exp(offset + 0.5 * X[:, 0])), offset


# The checks' data is tiny or free of noise, so the best λ is often the smallest.
@pytest.mark.filterwarnings("ignore:The best λ")
@parametrize_with_checks(ESTIMATORS)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:The best λ")
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_column_names_are_checked(estimator):
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


def test_the_regressor_is_scikit_learns_lasso(data):
    ours, theirs = BregmanLarsRegressor(lam=0.1, standardize=False).fit(*data), Lasso(0.1, tol=1e-12).fit(*data)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-7)
    assert ours.intercept_ == pytest.approx(theirs.intercept_)
    assert ours.score(*data) == pytest.approx(r2_score(data[1], theirs.predict(data[0])))


def test_the_relaxed_classifier_is_logistic_regression_on_its_support(data):
    X, y = data[0], np.where(data[1] > 0, "yes", "no")
    ours = BregmanLarsClassifier(lam=0.1, relax=True).fit(X, y)
    theirs = LogisticRegression(C=1e15, tol=1e-10).fit(X[:, ours.selected_], y)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X[:, ours.selected_]), atol=1e-6)
    assert ours.lam_ == 0.1


def test_lambda_comes_from_extended_bic_or_from_tune(data):
    by_ebic = select_by_information(bregman_lars(*data, "gaussian"))
    assert BregmanLarsRegressor().fit(*data).lam_ == pytest.approx(by_ebic.lam)
    options = {"cv": 4, "rule": "1se", "penalty": "adaptive"}
    estimator = BregmanLarsRegressorCV(**options).fit(*data, groups=np.arange(150) // 5)
    selection = tune(*data, "gaussian", groups=np.arange(150) // 5, **options)
    assert (estimator.lam_, estimator.kappa_) == (selection.lam, selection.kappa)
    np.testing.assert_array_equal(estimator.coef_, selection.fit.coef)


def test_grid_search_over_the_elastic_net_in_a_pipeline(data):
    penalty = penalties.L1()
    pipeline = make_pipeline(StandardScaler(), BregmanLarsRegressor(penalty=penalty, lam=0.2))
    search = GridSearchCV(pipeline, {"bregmanlarsregressor__penalty__l1_ratio": [0.1, 1.0]}, cv=3).fit(*data)
    for ratio, found in zip([0.1, 1.0], search.cv_results_["mean_test_score"], strict=True):
        peer = make_pipeline(StandardScaler(), sklearn.linear_model.ElasticNet(0.2, l1_ratio=ratio, tol=1e-12))
        assert found == pytest.approx(cross_val_score(peer, *data, cv=3).mean())
    assert penalty.l1_ratio == 1


@pytest.mark.parametrize("in_pipeline", [False, True])
def test_grid_search_routes_the_offset(claims, in_pipeline):
    X, y, offset = claims
    estimator, name = BregmanLarsRegressor("poisson"), "bregmanlarsregressor__lam" if in_pipeline else "lam"
    with sklearn.config_context(enable_metadata_routing=True):
        estimator = make_pipeline(StandardScaler(), estimator) if in_pipeline else estimator
        search = GridSearchCV(estimator, {name: [0.05]}, cv=3, error_score="raise").fit(X, y, offset=offset)
    expected = []
    for train, test in KFold(3).split(X):
        fit = bregman_lars(X[train], y[train], "poisson", offset=offset[train]).at(0.05)
        expected.append(d2_tweedie_score(y[test], fit.predict(X[test], offset[test]), power=1))
    assert search.best_score_ == pytest.approx(np.mean(expected))


def test_an_offset_must_be_given_again(claims):
    X, y, offset = claims
    with pytest.raises(ValueError, match="offset is missing"):
        BregmanLarsRegressor("poisson").fit(X, y, offset=offset).predict(X)


def test_a_selector_keeps_exactly_the_support_whatever_the_units(data):
    X, y = data[0] * [1e8, 1, 1e-8, 1, 1, 1], data[1]
    selector = SelectFromModel(BregmanLarsRegressor(lam=0.3), importance_getter="selected_", threshold=0.5).fit(X, y)
    np.testing.assert_array_equal(selector.get_support(indices=True), [0, 1, 2])
    np.testing.assert_array_equal(selector.estimator_.fit_.support, [0, 1, 2])


def test_frames_keep_their_factors_and_classes_are_sorted(data):
    frame = pd.DataFrame(
        {"noise": data[0][:, 5], "area": np.array(["A", "B", "C"])[np.digitize(data[0][:, 0], [-1, 1])]}
    )
    y = pd.Series(pd.Categorical(np.where(data[1] > 0, "a", "b"), categories=["b", "a"]))
    estimator = BregmanLarsClassifier(lam=0.07).fit(frame, y)
    assert estimator.fit_.feature_names == ("noise", "area[A]", "area[C]")
    assert estimator.selected_.tolist() == [False, True]
    assert estimator.classes_.tolist() == ["a", "b"]
    assert roc_auc_score(y, estimator.predict_proba(frame)[:, 1]) > 0.7
    with pytest.raises(ValueError, match="index of y differs"):
        estimator.fit(frame, y[::-1])


def test_predictions_agree_with_probabilities_under_an_asymmetric_link(data):
    estimator = BregmanLarsClassifier(losses.Deviance("cloglog"), lam=0.01).fit(data[0], data[1] > 0)
    np.testing.assert_array_equal(estimator.predict(data[0]), estimator.predict_proba(data[0])[:, 1] > 0.5)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_a_fitted_estimator_holds_no_rows(estimator):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((2000, 3))
    fitted = sklearn.clone(estimator).fit(X, X[:, 0] > rng.logistic(size=2000))
    assert fitted.fit_.training is None
    assert len(pickle.dumps(fitted)) < 8 * len(X) / 2


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (BregmanLarsClassifier("poisson"), "does not model a probability"),
        (BregmanLarsRegressor(lam=-1), "lam must be"),
        (BregmanLarsRegressor(lam=1, relax="yes"), "relax must be"),
        (BregmanLarsRegressorCV(rule="best"), "rule must be"),
    ],
)
def test_bad_parameters(data, estimator, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(data[0], data[1] > 0)


def test_tuning_does_not_import_scikit_learn():
    code = "import sys, lars_bregman.tuning; sys.exit('sklearn' in sys.modules or 'joblib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
