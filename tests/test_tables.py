"""Tables as text, HTML, LaTeX and data frames."""

from xml.etree import ElementTree

import numpy as np
import pandas as pd
import polars as pl
import pytest
from entry_points import pairs, problem, run
from numpy.testing import assert_allclose, assert_array_equal

from lars_bregman import Table, bregman_lars, losses

NAMES = ("$a$ and $b$", "x_1", "<b>bold</b>", "=SUM(A1)", "[50%] R&D #2", "a\\b^c~{d}--e")


@pytest.fixture
def table():
    estimates, lower, upper = np.array([1.5, -2e-7]), np.array([1.0, -np.inf]), np.array([2000.0, np.inf])
    return Table("E(y)", ("age", "年齢"), estimates, None, lower, upper, np.array([1e-9, 0.25]), 0.9, notes=("Note.",))


def fitted(loss, **options):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.standard_normal((200, len(NAMES))), columns=NAMES)
    y = X["x_1"] + rng.logistic(size=200) > 0
    states = pd.Series(np.where(y, "<ill>", "$ok$"), name="state_1")
    return bregman_lars(X, y if loss == "poisson" else states, loss, **options)


def test_text(table):
    assert repr(table).splitlines() == [
        "E(y)",
        "        estimate  lower 90%  upper 90%  p-value",
        "-" * 47,
        "age        1.500      1.000       2000  <0.0001",
        "年齢  -2.000e-07       -inf        inf   0.2500",
        "-" * 47,
        "Note.",
    ]


def test_latex_numbers(table):
    lines = table.to_latex().splitlines()
    assert r" & estimate & lower 90\% & upper 90\% & p-value \\" in lines
    assert r"age & $1.500$ & $1.000$ & $2000$ & $<0.0001$ \\" in lines
    assert r"年齢 & $-2.000 \times 10^{-7}$ & $-\infty$ & $\infty$ & $0.2500$ \\" in lines


def test_frame_is_an_unrounded_copy(table):
    frame = table.to_frame()
    assert frame.loc["age"].to_dict() == {"estimate": 1.5, "lower": 1.0, "upper": 2000.0, "pvalue": 1e-9}
    assert frame.attrs["heading"] == "E(y)"
    frame.iloc[0, 0] = 0
    assert table.estimates[0] == 1.5


def test_names_show_as_typed():
    table = fitted("deviance").at(0).sandwich().table()
    assert [line[: len(name)] for line, name in zip(str(table).splitlines()[4:], NAMES, strict=False)] == list(NAMES)
    page = ElementTree.fromstring(table._repr_html_().replace("<br>", " "))
    assert [cell.text for cell in page.findall("tbody/tr/th")] == ["(intercept)", *NAMES]
    assert page.find("caption").text == 'P(state_1 = "<ill>")'
    assert "mathjax_ignore" in page.get("class")
    lines = table.to_latex().splitlines()
    assert r"P(state\_1 = \texttt{" in lines[1]
    assert [line.split(" & ")[0] for line in lines[6:12]] == [
        r"\$a\$ and \$b\$",
        r"x\_1",
        r"\textless{}b\textgreater{}bold\textless{}/b\textgreater{}",
        "=SUM(A1)",
        r"{[}50\%{]} R\&D \#2",
        r"a\textbackslash{}b\textasciicircum{}c\textasciitilde{}\{d\}-{}-e",
    ]


def test_control_characters_cannot_break_a_row():
    assert r"a\nb\x1b[0m" in repr(Table("E(y)", ("a\nb\x1b[0m",), np.ones(1)))


def test_long_table_is_cut_only_for_display():
    table = Table("E(y)", tuple(f"x{j}" for j in range(1100)), np.arange(1100.0))
    for shown in repr(table), table._repr_html_():
        assert "1,000 more rows" in shown
        assert "x100" not in shown
    assert all("x1099" in export for export in (table.to_text(), table.to_html(), table.to_latex()))


def test_summary_has_the_support_and_no_p_values():
    fit = fitted("deviance").at(0.1)
    frame = fit.summary().to_frame()
    assert (list(frame.index), list(frame.columns)) == (["(intercept)", "x_1"], ["estimate"])
    assert_array_equal(frame["estimate"], [fit.intercept, fit.coef[1]])


def test_summary_of_an_empty_model():
    table = fitted("deviance", fit_intercept=False).at(10).summary()
    assert len(table) == len(table.to_frame()) == 0
    assert all("0 of 6 columns" in shown for shown in (repr(table), table.to_html(), table.to_latex()))


@pytest.mark.parametrize(
    ("loss", "ratio"),
    [("exponential", "odds ratio"), ("poisson", "rate ratio"), (losses.Deviance(link="cloglog"), "hazard ratio")],
)
def test_ratios(loss, ratio):
    errors = fitted(loss).at(0).sandwich()
    plain, ratios = errors.table(), errors.table(exponentiate=True)
    assert (ratios.ratio, ratios.shows_ratios, plain.shows_ratios) == (ratio, True, False)
    assert list(ratios.to_frame()) == [ratio.replace(" ", "_"), "lower", "upper", "pvalue"]
    assert_allclose(np.log(ratios.to_frame().iloc[:, :3]), plain.to_frame()[["estimate", "lower", "upper"]])
    assert_array_equal(ratios.pvalues, plain.pvalues)


def test_no_ratios_under_another_link():
    with pytest.raises(ValueError, match=r"exponentiate.*probit"):
        fitted(losses.Deviance(link="probit")).at(0).summary(exponentiate=True)


def test_tables_name_the_base_of_each_factor_shown():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"area": rng.choice(list("ABBC"), 200), "body": rng.choice(list("xy"), 200)})
    y = rng.gamma(20, np.where(X["area"] == "C", 3, 1))
    path = bregman_lars(X, y, "gamma")
    fit = path.at(0.5 * path.lambda_max)
    for table in fit.summary(exponentiate=True), fit.refit().sandwich().table(exponentiate=True):
        assert table.notes[-1] == "Base levels: area[B]."
        assert table.ratio == "mean ratio"


@pytest.mark.parametrize(("entry", "loss"), pairs("poisson", "deviance"))
@pytest.mark.parametrize("series", [pd.Series, pl.Series])
def test_every_table_is_headed_with_the_name_of_the_response(entry, loss, series):
    X, y = problem(loss)
    _, fit, result = run(entry, X, series(y).rename("visits"), loss)
    tables = [result.table()] if fit is None else [fit.summary(), fit.refit(X, y).sandwich().table()]
    assert {table.heading for table in tables} == {"E(visits)" if loss == "poisson" else "P(visits = 1)"}


def test_ratios_close_to_one_show_their_effect():
    table = Table("E(y)", tuple("abcd"), np.array([1.000029, 0.999986, 1.0, 1.25]), ratio="odds ratio")
    assert [line.split()[1] for line in table.to_text().splitlines()[3:7]] == ["1.000029", "0.999986", "1.000", "1.250"]


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_effects_of_one_standard_deviation(fit_intercept):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"gene": rng.normal(5000, 800, 200), "site": rng.choice(["a", "b"], 200, p=[0.7, 0.3])})
    y, weights = rng.poisson(np.exp(X["gene"] / 4000 + (X["site"] == "b"))), rng.integers(0, 3, 200)
    path = bregman_lars(X, y, "poisson", sample_weight=weights, fit_intercept=fit_intercept)
    fit, deviation = path.at(0.0), X["gene"].repeat(weights).std(ddof=0)
    expected = np.exp([fit.intercept] * fit_intercept + [fit.coef[0] * deviation, fit.coef[1]])
    np.testing.assert_allclose(fit.summary(exponentiate=True, standardized=True).estimates, expected, rtol=1e-12)
    assert fit.summary(standardized=True).heading.endswith("per standard deviation")
    assert len(path.at(np.inf).summary(standardized=True)) == fit_intercept
    with pytest.raises(ValueError, match="needs the training rows"):
        fit.without_rows().summary(standardized=True)
