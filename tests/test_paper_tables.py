"""The scripts behind docs/paper-tables.md."""

import importlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

ROOT = Path(__file__).resolve().parent.parent


@pytest.fixture
def tables(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "plots")
    return importlib.import_module("paper_tables")


@pytest.fixture
def experiments(tables):
    return importlib.import_module("paper_experiments")


def read_markdown(text):
    """Each table as a frame of text."""
    blocks = [block.splitlines() for block in text.split("\n\n") if block.startswith("| loss")]
    cells = [[line[2:-2].split(" | ") for line in block] for block in blocks]
    return [pd.DataFrame(rows[2:], columns=rows[0]) for rows in cells]


def means(column):
    return column.str.extract(r"([\d.]+)")[0].astype(float).to_numpy()


def quick(tables, capsys, *arguments):
    tables.main(["--quick", "--jobs", "1", *map(str, arguments)])
    return read_markdown(capsys.readouterr().out)


def test_counts_keep_the_true_columns_and_beat_the_unpenalized_fit(tables, capsys):
    errors, zeros, checks = quick(tables, capsys, "--table", 1)
    assert list(errors["method"]) == ["SCAD", "L1", "weighted L1", "oracle"] * 3
    penalized = errors["method"] != "oracle"
    for setting in ("specified", "default"):
        by_width = means(errors[setting][penalized]).reshape(3, 3)
        assert (by_width.max(axis=1) < [0.8, 0.15, 0.01]).all()
    assert list(zeros.iloc[3::4, 4]) == ["23.00", "98.00", "188.00"]
    assert (zeros[penalized].iloc[:, 6:] == "0.00").all(axis=None)
    assert list(checks["separated"]) == ["0 of 2"] * 3


def test_classifiers_come_near_the_bayes_risk_and_separated_sets_are_counted(tables, capsys):
    errors, rates, _, checks = quick(tables, capsys, "--table", 2)
    assert len(rates) == 24
    ours = means(rates["specified"])  # the Bayes risk is 0.104, and the majority class errs on 0.23
    assert 0.1 < ours.min() < np.median(ours) < 0.13
    assert ours.max() < 0.2
    assert list(errors.iloc[:, 4] == "–") == list(errors["p"] != "25")
    assert (errors.iloc[3::4, 7] == "1.00").all()
    assert list(checks["separated"]) == ["0 of 2", "2 of 2", "2 of 2"] * 2


def test_table_3_learns_from_a_raw_file(tables, capsys, tmp_path):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((180, 100))
    classes = np.where(X[:, 0] + 0.6 * rng.standard_normal(180) > 0, rng.integers(2, 17, 180), 1)
    np.savetxt(tmp_path / "raw.data", np.column_stack([X, classes]), delimiter=",", fmt="%g")
    rates, checks = quick(tables, capsys, "--table", 3, "--arrhythmia", tmp_path / "raw.data")
    assert list(rates["method"]) == ["unpenalized", "SCAD", "L1", "weighted L1"] * 2
    by_loss = means(rates.iloc[:, 3]).reshape(2, 4)
    assert (by_loss[:, 1:] < np.minimum(0.3, by_loss[:, :1])).all()  # the Bayes risk is 0.17
    assert list(checks["separated"]) == ["2 of 2"] * 2


def test_cleaning_drops_unclassified_rows_before_it_judges_columns(experiments, tmp_path):
    # The columns: kept, with a gap, varying only in the unclassified row, with a gap only there, and the class.
    (tmp_path / "raw.data").write_text("1,?,5,0.5,1\n2,3,5,-1,10\n3,4,6,?,16\n4,5,5,2,2\n")
    X, y = experiments.read_arrhythmia(tmp_path / "raw.data")
    assert X.tolist() == [[1, 0.5], [2, -1], [4, 2]]
    assert y.tolist() == [0, 1, 1]


@pytest.mark.parametrize(("text", "message"), [("1,2,0\n3,4,1\n", "classes 1 to 16"), ("a,y\n1,1\n", "convert")])
def test_another_file_is_refused(tables, capsys, tmp_path, text, message):
    (tmp_path / "other.csv").write_text(text)
    with pytest.raises(SystemExit):
        tables.main(["--arrhythmia", str(tmp_path / "other.csv")])
    assert message in capsys.readouterr().err


def test_relative_model_error_of_the_oracle_matches_statsmodels(experiments):
    design, rng = experiments.Counts(), np.random.default_rng([1, 25, 0])
    (X, y), _, new = design.draw(rng), design.draw(rng), design.columns(rng, 5000)

    def model_error(width):
        fit = sm.GLM(y, sm.add_constant(X[:, :width]), sm.families.Poisson()).fit()
        return np.mean((fit.predict(sm.add_constant(new[:, :width])) - np.exp(5 + 2 * new[:, :2].sum(axis=1))) ** 2)

    oracle = experiments.counts_replication(25, 0)[-1]
    assert oracle["MRME"] == pytest.approx(model_error(2) / model_error(25), rel=1e-4)


def test_cells_skip_separated_sets_and_mark_a_miss(tables):
    records = pd.DataFrame({"setting": ["specified"] * 3 + ["default"] * 2, "MRME": [0.1, np.nan, 0.3, 0.2, 0.3]})
    cells = tables.cells(records, pd.Series({"MRME": 0.2}), "MRME", 100)
    assert cells == ["0.2000", "0.2000 ± 0.1000", "**0.2500 ± 0.0500**"]


def test_checks_count_each_method_and_leave_out_untuned_fits(tables):
    scad = {"loss": "deviance", "setting": "default", "method": "SCAD", "separated": True, "warned": False}
    untuned = {"loss": "deviance", "setting": "specified", "method": "unpenalized", "separated": True}
    records = pd.DataFrame([*(scad | {"at_edge": edge} for edge in np.array([True, False, True])), untuned])
    assert tables.checks(tables.STUDIES[3], records).endswith("| deviance | 3 of 3 | default SCAD 2 | 0 |")


def test_standard_error_of_the_ratio_to_the_oracle_matches_the_bootstrap(tables):
    rng = np.random.default_rng(0)
    oracle = rng.exponential(size=400)
    error, samples = oracle + rng.exponential(size=400), rng.integers(400, size=(4000, 400))
    ratio, standard_error = tables.estimate(pd.DataFrame({"error": error, "oracle_error": oracle}), "ratio")
    assert ratio == pytest.approx(error.sum() / oracle.sum())
    assert standard_error == pytest.approx(np.std(error[samples].sum(1) / oracle[samples].sum(1)), rel=0.05)
