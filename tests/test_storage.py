import errno
import json
import os
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from lars_bregman import Fit, bregman_lars, losses

FIXTURE = Path(__file__).parent / "fixtures" / "fit_version_1.json"
COUNT_FIXTURE = FIXTURE.with_name("count_fit_version_1.json")


def patients(n=200):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "age": rng.normal(55, 10, n),
            "région": rng.choice(["nord", "sud", "est"], n, p=[0.5, 0.3, 0.2]),
            "noise": rng.standard_normal(n),
            "stage": rng.choice([1, 2, 3], n, p=[0.2, 0.5, 0.3]),
        }
    )
    eta = 0.08 * (X["age"] - 55) + 1.5 * (X["région"] == "sud") - 1.5 * (X["stage"] == 1)
    return X, (rng.random(n) < 1 / (1 + np.exp(-eta))).to_numpy()


@pytest.fixture
def file(tmp_path):
    return tmp_path / "model.json"


def round_trip(fit, file):
    fit.save(file)
    json.loads(file.read_text(encoding="utf-8"), parse_constant=pytest.fail)
    return Fit.load(file)


def test_version_1_file_predicts_by_its_documented_formula():
    fit = Fit.load(FIXTURE)
    stored = json.loads(FIXTURE.read_text(encoding="utf-8"))
    rows = pd.DataFrame({"stage": [1, 2, 3], "age": [40.0, 55.0, 70.0], "région": ["nord", "sud", "est"]})
    expanded = np.array([[40, 0, 0, 0, 1, 0], [55, 0, 1, 0, 0, 0], [70, 1, 0, 0, 0, 1]])
    eta = 0.25 + stored["intercept"] + expanded[:, stored["support"]] @ stored["values"]
    assert fit.feature_names == ("age", "région[est]", "région[sud]", "noise", "stage[1]", "stage[3]")
    assert fit.loss == losses.Exponential()
    assert_allclose(fit.predict(rows, offset=0.25), 1 / (1 + np.exp(-eta)), rtol=1e-14)
    assert fit.classify(rows, offset=0.25).tolist() == ["cured", "relapsed", "relapsed"]


def test_version_1_file_without_the_name_of_its_response():
    fit, stored = Fit.load(COUNT_FIXTURE), json.loads(COUNT_FIXTURE.read_bytes())
    eta = stored["intercept"] + np.array([[40, 0], [60, 1]]) @ stored["values"]
    assert_allclose(fit.predict(pd.DataFrame({"age": [40, 60], "area": ["city", "rural"]})), np.exp(eta), rtol=1e-14)
    assert fit.loss == losses.NegativeBinomial(2.0)
    assert fit.summary().heading == "E(y)"
    assert Fit.load(FIXTURE).summary().heading == 'P(outcome = "relapsed")'


@pytest.mark.parametrize("fixture", [FIXTURE, COUNT_FIXTURE], ids=["labels", "counts"])
def test_what_is_written_is_still_version_1(file, fixture):
    Fit.load(fixture).save(file)
    assert json.loads(file.read_bytes()) == json.loads(fixture.read_bytes())


def test_the_name_of_the_response_survives_and_is_checked(file):
    X, _ = patients()
    fit = bregman_lars(X[["noise"]], X["age"], "gamma").at(0.0)
    assert round_trip(fit, file).summary().heading == pickle.loads(pickle.dumps(fit)).summary().heading == "E(age)"
    file.write_text(json.dumps(json.loads(file.read_bytes()) | {"response": 3}))
    with pytest.raises(ValueError, match='damaged model: "response"'):
        Fit.load(file)


@pytest.mark.parametrize("labels", [("no", "yes"), (False, True), (-1, 1), (1.0, 2.0), (0, 1)])
@pytest.mark.parametrize("penalty", ["l1", "scad"])
def test_factors_and_labels_survive(file, labels, penalty):
    X, event = patients()
    fit = bregman_lars(X, np.array(labels)[event.astype(int)], "deviance", penalty, categorical="stage").at(0.04)
    loaded = round_trip(fit, file)
    assert len(fit.support) >= 3
    assert_array_equal(loaded.predict(X[X.columns[::-1]]), fit.predict(X))
    assert_array_equal(loaded.classify(X), fit.classify(X), strict=True)
    assert_array_equal(loaded.penalty_curvature, fit.penalty_curvature)
    assert (loaded.lam, loaded.predictor, repr(loaded)) == (fit.lam, fit.predictor, repr(fit))


@pytest.mark.parametrize(
    "loss",
    ["gaussian", "quadratic", "poisson", "gamma", losses.Tweedie(1.5), losses.NegativeBinomial(2.5, link="sqrt")],
)
@pytest.mark.parametrize("lam", [np.inf, 0.01, 0.0])
def test_every_loss_survives_at_both_ends_of_the_path(file, loss, lam):
    rng = np.random.default_rng(1)
    X = rng.standard_normal((80, 3)) * [1e-8, 1, 1e8]
    fit = bregman_lars(X, rng.gamma(5, np.exp(0.3 * X[:, 1])), loss).at(lam)
    loaded = round_trip(fit, file)
    assert_array_equal(loaded.predict(X), fit.predict(X))
    assert (loaded.loss, loaded.lam, loaded.penalty) == (fit.loss, lam, fit.penalty)


def test_a_loss_that_is_code_can_predict_and_be_saved_again(file):
    X, event = patients()
    fit = bregman_lars(X, 3.0 * event, losses.Quasi(lambda mu: mu + mu**2), lambdas=[0.02]).at(0.02)
    assert_array_equal(round_trip(round_trip(fit, file), file).predict(X), fit.predict(X))


def test_offset_is_still_required_and_rows_are_asked_for(file):
    X, event = patients()
    offset = np.linspace(-1, 1, len(X))
    fit = bregman_lars(X, event, "deviance", offset=offset, fit_intercept=False).at(0.02)
    loaded = round_trip(fit, file)
    with pytest.raises(ValueError, match="offset is missing"):
        loaded.predict(X)
    with pytest.raises(ValueError, match="no training rows"):
        loaded.refit()
    assert_allclose(loaded.refit(X, event, offset=offset).coef, fit.refit().coef, rtol=1e-9)


def test_size_does_not_grow_with_the_rows(file):
    X, event = patients(20_000)
    bregman_lars(X, event, "deviance").at(0.01).save(file)
    assert file.stat().st_size < 1000


def test_any_name_survives(file):
    names = ['say "hi"\n', "$a_b$ \\", "年齢", "undecodable \udcff"]
    X = pd.DataFrame(np.random.default_rng(2).standard_normal((20, 4)), columns=pd.Index(names, dtype=object))
    assert round_trip(bregman_lars(X, X.sum(axis=1), "gaussian").at(0.0), file).feature_names == tuple(names)


def test_a_full_disk_leaves_the_old_file_and_nothing_else(file, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    file.write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space left.*model\.json"):
        Fit.load(FIXTURE).save(file)
    assert file.read_text() == "old"
    assert list(file.parent.iterdir()) == [file]


def test_a_link_that_is_code_is_refused_and_leaves_the_old_file(file):
    X, event = patients()
    loss = losses.Poisson(link=losses.Link(np.log, np.exp, np.exp))
    file.write_text("old")
    with pytest.raises(ValueError, match="link is Python code"):
        bregman_lars(X, 1.0 * event, loss, lambdas=[0.1]).at(0.1).save(file)
    assert file.read_text() == "old"


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX links and modes")
def test_saving_keeps_a_link_and_the_permissions(file):
    file.write_text("old")
    file.chmod(0o600)
    link = file.with_name("latest.json")
    link.symlink_to(file)
    Fit.load(FIXTURE).save(link)
    assert link.is_symlink()
    assert file.stat().st_mode & 0o777 == 0o600
    assert Fit.load(file).lam == Fit.load(FIXTURE).lam


def test_bad_destinations_are_named(tmp_path):
    fit = Fit.load(FIXTURE)
    with pytest.raises(FileNotFoundError, match=r"absent.model\.json"):
        fit.save(tmp_path / "absent" / "model.json")
    with pytest.raises(ValueError, match="is a folder"):
        fit.save(tmp_path)
    with pytest.raises(ValueError, match="file must be a file name"):
        fit.save(3)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"a,b\n1,2\n", "not a model"),
        (b"[1, 2]", "not a model"),
        (b'{"version": 7}', "not a model"),
        (pickle.dumps({}), "looks like a pickle"),
        (FIXTURE.read_bytes()[:300], "damaged model: it is cut short"),
        (b'{"format": "lars_bregman.Fit", "version": 2}', "version 2.*Upgrade"),
    ],
    ids=range(7),
)
def test_foreign_cut_and_newer_files(file, content, message):
    file.write_bytes(content)
    with pytest.raises(ValueError, match=rf"model\.json.*{message}"):
        Fit.load(file)


def places(node, route=()):
    """The route to every value inside a JSON document."""
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        yield (*route, key)
        if isinstance(value, dict | list):
            yield from places(value, (*route, key))


@pytest.mark.parametrize("wrong", [float("nan"), [[]], {"a": 1}])
def test_a_wrong_value_anywhere_is_reported(file, wrong):
    for *route, last in list(places(json.loads(FIXTURE.read_bytes())))[1:]:
        stored = node = json.loads(FIXTURE.read_bytes())
        for key in route:
            node = node[key]
        node[last] = wrong
        file.write_text(json.dumps(stored))
        with pytest.raises(ValueError, match=f'damaged model: "{[*route, last][0]}"'):
            Fit.load(file)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"intercept"', '"constant"', '"intercept" is missing'),
        ('"support": [0,', '"support": [5,', '"support"'),
        ('"values": [0', '"values": [1.0, 0', '"values"'),
        ('"base": "nord"', '"base": "ouest"', '"schema"'),
        ('"start": 4', '"start": 3', '"schema"'),
        ('"cured"', '"relapsed"', '"labels"'),
    ],
)
def test_entries_that_disagree_are_reported(file, old, new, message):
    file.write_text(FIXTURE.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
    with pytest.raises(ValueError, match=message):
        Fit.load(file)
