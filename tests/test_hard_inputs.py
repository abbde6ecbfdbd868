"""Awkward but valid data gives the plain result, and unusable data a clear error, at every entry point."""

import io

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from entry_points import ENTRIES, pairs, problem, run
from numpy.testing import assert_allclose, assert_array_equal

from lars_bregman import SeparationError, bregman_lars, penalties

every_entry = pytest.mark.parametrize("entry", ENTRIES)
every_model = pytest.mark.parametrize("entry", [entry for entry in ENTRIES if entry != "infer"])


def assert_same(coef, expected):
    assert expected.any()
    assert_array_equal(coef != 0, expected != 0)
    assert_allclose(coef, expected, atol=1e-5 * np.abs(expected).max())


def frame():
    X, y = problem()
    return pd.DataFrame({"a": X[:, 0], "g": np.where(X[:, 1] > 0, "up", "down"), "c": X[:, 2]}), pd.Series(y)


@pytest.mark.parametrize(("entry", "loss"), pairs("deviance", "poisson", "gaussian"))
@pytest.mark.parametrize(
    ("scale", "shift"), [(1e-8, 0), (1e8, 0), (np.array([1e8, 1e-8, 1, -1e-8, 1e8]), 0), (1, [1e8, 0, -1e8, 0, 0])]
)
def test_units_of_x(entry, loss, scale, shift):
    X, y = problem(loss)
    plain, moved = run(entry, X, y, loss), run(entry, X * scale + shift, y, loss)
    assert_same(moved.coef * scale, plain.coef)
    if plain.fit:
        assert_allclose(moved.fit.predict(X * scale + shift), plain.fit.predict(X), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(("entry", "loss"), pairs("gaussian", "poisson", "gamma"))
@pytest.mark.parametrize("scale", [1e-8, 1e8])
@pytest.mark.parametrize("penalty", ["l1", "scad", "adaptive"])
def test_units_of_y(entry, loss, scale, penalty):
    X, y = problem(loss, n=80, p=4)
    plain, scaled = (run(entry, X, response, loss, penalty=penalty) for response in (y, y * scale))
    assert_same(scaled.coef / (scale if loss == "gaussian" else 1), plain.coef)


@every_entry
@pytest.mark.parametrize("form", ["float32", "int8", "bool", "read-only", "strided", "list", "memmap"])
def test_forms_of_x_are_read_and_left_alone(entry, form, tmp_path):
    X, y = problem()
    X = {"int8": np.round(30 * X), "bool": 1.0 * (X > 0)}.get(form, X)
    np.save(tmp_path / "X.npy", X)
    given = {
        "read-only": lambda: np.broadcast_to(X.copy(), X.shape),
        "strided": lambda: np.repeat(X[::-1], 2, axis=1)[::-1, ::2],
        "list": X.tolist,
        "memmap": lambda: np.load(tmp_path / "X.npy", mmap_mode="r+"),
    }.get(form, lambda: X.astype(form))()
    weights, offset = np.linspace(1, 2, len(y)), np.linspace(0, 0.1, len(y))
    rows = {"y": y, "sample_weight": weights, "offset": offset}
    copies = {name: values.copy() for name, values in rows.items()}
    assert_same(run(entry, given, **copies).coef, run(entry, X.copy(), **rows).coef)
    assert_array_equal(given, X)
    assert_array_equal(list(copies.values()), [problem()[1], np.linspace(1, 2, len(y)), np.linspace(0, 0.1, len(y))])


@every_entry
@pytest.mark.parametrize("options", [{}, {"standardize": False}, {"unpenalized": [5, 6]}])
def test_constant_columns_get_zero(entry, options):
    X, y = problem()
    weights = np.r_[0.0, np.linspace(1, 3, len(y) - 1)]
    constant = np.column_stack([np.full(len(y), 0.1), np.r_[5.0, np.full(len(y) - 1, 1e8 / 3)]])
    coef = run(entry, np.column_stack([X, constant]), y, sample_weight=weights, **options).coef
    plain = run(entry, X, y, sample_weight=weights, standardize=options.get("standardize", True)).coef
    assert_same(coef, np.r_[plain, 0, 0])


NO_SIGNAL = {
    "orthogonal": (np.tile([[1.0, 1], [1, -1], [-1, 1], [-1, -1]], (6, 1)), {}),
    "constant": (np.ones((24, 2)), {}),
    "excluded": (problem(n=24, p=2)[0], {"penalty": penalties.L1(weights=[np.inf, np.inf])}),
}


@pytest.mark.parametrize(
    ("entry", "loss", "case"),
    [
        (entry, loss, case)
        for entry, loss in pairs("deviance", "poisson", "gaussian")
        for case in NO_SIGNAL
        if case != "excluded" or entry not in ("infer", "weighted_score_lasso")  # these test every column
    ],
)
def test_no_signal_gives_the_mean(entry, loss, case, request):
    (X, options), y = NO_SIGNAL[case], np.tile([1.0, 0, 0, 1], 6)
    coef, fit, result = run(entry, X, y, loss, **options)
    assert_allclose(coef, 0, atol=1e-12)
    if fit:
        assert_allclose(fit.predict(X), 0.5)
    if hasattr(result, "plot"):
        request.addfinalizer(lambda: plt.close("all"))
        result.plot().figure.canvas.draw()


@every_model
@pytest.mark.parametrize("penalty", ["l1", "scad"])
def test_without_any_penalty_it_is_the_plain_fit(entry, penalty):
    X, y = problem()
    kind = {"l1": penalties.L1, "scad": penalties.SCAD}[penalty]
    options = {"unpenalized": range(5)} if entry == "weighted_score_lasso" else {"penalty": kind(weights=np.zeros(5))}
    mean = run(entry, X, y, "exponential", **options).fit.predict(X)
    scores = (y - mean) / np.sqrt(mean * (1 - mean))
    assert_allclose(scores @ np.column_stack([X, np.ones(len(y))]) / len(y), 0, atol=1e-7)


@every_entry
def test_one_column(entry):
    X, y = problem(p=1)
    (slope,) = run(entry, X, y).coef
    assert 0 < slope < 3


def test_two_rows():
    X, y = np.array([[0.0, 5], [2, 1]]), np.array([1.0, 4])
    path = run("bregman_lars", X, y, "gaussian").result
    assert_allclose(path.lambdas, [1.5, 0])
    assert_allclose(path.coefficients[-1], [1.5, 0])
    assert_allclose(run("tune", X, y, "gaussian", cv=2).result.out_of_fold, [4, 1])
    assert_allclose(run("estimator", X, y, "gaussian").fit.predict(X).mean(), 2.5)
    assert not run("weighted_score_lasso", X, y).coef.any()
    for entry in ("tune", "infer", "estimator_cv"):
        with pytest.raises(ValueError, match="rows"):
            run(entry, X, y, "gaussian")


@pytest.mark.parametrize(("entry", "loss"), pairs("deviance", "exponential", "poisson"))
def test_one_class_or_no_counts(entry, loss):
    with pytest.raises(ValueError, match="no finite intercept"):
        run(entry, problem()[0], np.zeros(150), loss)


@pytest.mark.parametrize(("entry", "loss"), pairs("deviance", "poisson"))
def test_a_separating_unpenalized_column_is_named(entry, loss):
    X, y = problem(loss)
    X[:, 3] = (y == 0) & (X[:, 3] > 0)
    with pytest.raises(SeparationError, match=r"separated by 'x3', so"):
        run(entry, X, y, loss, unpenalized=[3])


@every_model
@pytest.mark.parametrize("loss", ["deviance", "exponential"])
def test_separated_classes_still_give_a_model(entry, loss):
    X, _ = problem()
    y = X[:, 3] > 0
    X[:, 3] += y
    coef, fit, _ = run(entry, X, y, loss)
    assert np.isfinite(coef).all() and np.abs(coef).argmax() == 3
    assert np.mean(fit.classify(X) == y) > 0.95


@pytest.mark.parametrize("entry", [entry for entry in ENTRIES if entry != "weighted_score_lasso"])
@pytest.mark.parametrize("penalty", ["l1", "scad", "adaptive"])
def test_a_count_of_a_billion(entry, penalty):
    X, y = problem("poisson")
    y[7] = 1e9
    coef, fit, _ = run(entry, X, y, "poisson", penalty=penalty)
    assert np.isfinite(coef).all()
    if fit:
        assert fit.predict(X).sum() == pytest.approx(y.sum(), rel=1e-6)


@every_entry
def test_two_percent_positives(entry):
    X, _ = problem(n=1000)
    risk = 2 * X[:, 0] + np.random.default_rng(1).logistic(size=1000)
    coef = run(entry, X, risk > np.quantile(risk, 0.98), "exponential").coef
    assert coef[0] >= np.abs(coef).max() and np.isfinite(coef).all()


@every_entry
def test_weight_zero_is_removal_and_a_common_factor_is_nothing(entry):
    X, y = problem()
    weights = np.random.default_rng(1).integers(0, 4, len(y))
    kept = weights > 0
    plain = run(entry, X[kept], y[kept], sample_weight=weights[kept]).coef
    X[~kept], y[~kept] = np.nan, np.nan
    for factor in (1e-8, 1e8):
        assert_same(run(entry, X, y, sample_weight=factor * weights).coef, plain)


@every_entry
@pytest.mark.parametrize(
    "labels", [["no", "yes"], [False, True], [-1, 1], [1, 2], pd.Categorical(["well", "ill"], ["well", "ill"])], ids=str
)
def test_any_labels_give_one_fit(entry, labels):
    X, y = problem()
    given = pd.Series(labels)[y.astype(int)].reset_index(drop=True)
    plain, (coef, fit, _) = run(entry, X, y), run(entry, X, given)
    sorted_by_scikit_learn = entry.startswith("estimator") and "ill" in list(labels)
    if sorted_by_scikit_learn:
        plain = run(entry, X, 1 - y)
    assert_same(coef, plain.coef)
    if fit:
        chosen = plain.fit.classify(X).astype(int)
        assert list(fit.classify(X)) == [labels[1 - k if sorted_by_scikit_learn else k] for k in chosen]


def spoil(values, row, value, dtype=None):
    values = values.astype(dtype or values.dtype)
    values.iloc[row] = value
    return values


BAD = {
    "NaN in X": (lambda X, y: {"X": X.assign(c=spoil(X.c, 7, np.nan))}, r"'c'.*row 7"),
    "inf in X": (lambda X, y: {"X": X.assign(c=spoil(X.c, 7, np.inf))}, r"'c'.*row 7"),
    "NA in X": (lambda X, y: {"X": X.assign(c=spoil(X.c, 7, pd.NA, "Float64"))}, r"'c'.*row 7"),
    "NA in a factor": (lambda X, y: {"X": X.assign(g=spoil(X.g, 7, pd.NA, "string"))}, r"'g'.*row 7"),
    "NaN in y": (lambda X, y: {"y": spoil(y, 7, np.nan)}, r"y .*row 7"),
    "NA in y": (lambda X, y: {"y": spoil(y, 7, pd.NA, "boolean")}, r"y .*row 7"),
    "None in labels": (lambda X, y: {"y": spoil(y.map({0: "n", 1: "y"}), 7, None, object)}, r"y .*row 7"),
    "NaN weight": (lambda X, y: {"sample_weight": spoil(y + 1, 7, np.nan)}, r"sample_weight.*row 7"),
    "negative weight": (lambda X, y: {"sample_weight": spoil(y + 1, 7, -1)}, r"sample_weight.*row 7"),
    "no weight": (lambda X, y: {"sample_weight": 0 * y}, r"sample_weight.*zero"),
    "log of no exposure": (lambda X, y: {"offset": spoil(y, 7, -np.inf)}, r"offset.*row 7"),
    "name for a column": (lambda X, y: {"offset": "c"}, r"offset must hold one value for each row"),
    "three classes": (lambda X, y: {"y": spoil(y, 7, 2)}, r"y has 3"),
    "short y": (lambda X, y: {"y": y.to_numpy()[1:]}, r"y .*149.*150"),
    "shuffled y": (lambda X, y: {"y": y[::-1]}, r"index"),
    "decimal commas": (lambda X, y: {"X": X.assign(c=X.c.astype(str).str.replace(".", ","))}, r"'c'.*decimal="),
    "identifier": (lambda X, y: {"X": X.assign(id=[f"P{k}" for k in X.index])}, r"'id'.*identifier"),
    "date": (lambda X, y: {"X": X.assign(day=pd.date_range("2020", periods=150))}, r"'day'.*dates"),
}


@every_entry
@pytest.mark.parametrize("case", BAD)
def test_unusable_data_is_named(entry, case):
    (X, y), (change, message) = frame(), BAD[case]
    with pytest.raises(ValueError, match=message):
        run(entry, **{"X": X, "y": y} | change(X, y))


@pytest.mark.parametrize("entry", [entry for entry in ENTRIES if entry != "weighted_score_lasso"])
def test_a_negative_count_and_a_misspelt_loss(entry):
    X, y = frame()
    with pytest.raises(ValueError, match=r"y must be.*row 7"):
        run(entry, X, spoil(y, 7, -1), "poisson")
    with pytest.raises(ValueError, match="Did you mean 'poisson'"):
        run(entry, X, y, "poison")
    with pytest.raises(ValueError, match=r"needs a parameter.* losses\.NegativeBinomial"):
        run(entry, X, y, "negative binomial")


@every_model
def test_new_rows(entry):
    X, y = frame()
    X = X.assign(g=pd.Categorical(X.g, ["down", "up", "level"]))
    coef, fit, result = run(entry, X, y, offset=0.1 * X.c)
    assert coef[fit.feature_names.index("g[level]")] == 0 and np.count_nonzero(coef) >= 2
    assert_array_equal(fit.predict(X[["c", "g", "a"]], offset=0), fit.predict(X, offset=0))
    model = result if hasattr(result, "predict") else fit
    for rows, offset, message in [
        (X, None, "offset is missing"),
        (X.drop(columns="a"), 0, r"'a'|- a\b"),
        (X.assign(g="sideways"), 0, r"'g'.*'sideways'"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.predict(rows, offset=offset)


def test_a_stray_label_is_located_and_not_offered_as_the_event():
    X, y = frame()
    with pytest.raises(ValueError, match=r"rarest, 'Total', is first in row 149.* y == 'A[LM]L'"):
        run("bregman_lars", X, spoil(y.map({0: "ALL", 1: "AML"}), 149, "Total"))


@every_model
def test_two_minority_cases_and_ten_folds(entry):
    X, y = problem()[0], np.arange(150) < 2
    fit = run(entry, X, y, **({"cv": 10} if entry in ("tune", "estimator_cv") else {}), loss="exponential").fit
    assert np.median(fit.predict(X)) < 0.05


@pytest.mark.parametrize(
    ("values", "loss"),
    [([0.5, 2.0, 3.5], "gamma"), ([0, 1, 1], "deviance"), ([1, 2, 2], "deviance"), (["a", "b", "b"], "deviance")],
)
def test_a_response_left_in_x_is_warned_of(values, loss):
    frame = pd.DataFrame({"x": np.arange(30.0), "outcome": values * 10})
    with pytest.warns(UserWarning, match="'outcome' of X is the response itself"):
        bregman_lars(frame, frame["outcome"], loss)
    bregman_lars(frame[1:], frame["outcome"].shift(1)[1:], loss)  # the same name for a lagged value is no mistake


def test_a_file_read_with_the_wrong_separator_and_split_by_position():
    frame = pd.read_csv(io.StringIO("visits;age\n1;30\n0;40\n"))
    with pytest.raises(ValueError, match=r"no columns.*wrong separator"):
        bregman_lars(frame.iloc[:, 1:], frame.iloc[:, 0], "poisson")
