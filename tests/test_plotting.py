import io
import itertools
import pickle
import subprocess
import sys
from dataclasses import replace

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.linear_model import lars_path

from lars_bregman import bregman_lars, infer, losses, select_by_information, stability_selection, tune
from lars_bregman.paths import Curve
from lars_bregman.plotting import plot_entry_order, plot_forest, plot_loss, plot_path, plot_selection, plot_stability
from lars_bregman.tables import Table

DIABETES = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
CANCER = load_breast_cancer(return_X_y=True, as_frame=True)


def draw(plot, subject, layout="constrained", size=(7, 4.4), **options):
    figure = Figure(size, layout=layout)
    canvas, ax = FigureCanvasAgg(figure), figure.subplots()
    assert plot(subject, ax=ax, **options) is ax
    canvas.draw()
    return ax


def find(ax, gid):
    return [artist for artist in ax.get_children() if artist.get_gid() == gid]


def vertices(ax, gid):
    return find(ax, gid)[0].get_xydata()


def row_names(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def name_boxes(ax):
    return [Text.get_window_extent(text) for text in ax.texts if text.get_alpha() != 0]


@pytest.fixture(scope="module")
def path():
    return bregman_lars(*DIABETES, "gaussian")


@pytest.fixture(scope="module")
def adaptive():
    return tune(*DIABETES, "gaussian", "adaptive", cv=3, rule="1se")


def test_importing_the_package_or_its_plots_leaves_pyplot_alone():
    code = (
        "import sys, lars_bregman; assert 'matplotlib' not in sys.modules;"
        "import lars_bregman.plotting; assert 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_without_axes_a_new_figure_is_made_and_no_setting_changes(path):
    import matplotlib.pyplot as plt

    plt.switch_backend("Agg")
    before = mpl.rcParams.copy()
    first, second = path.plot(), plot_loss("deviance")
    plt.close("all")
    assert first.figure is not second.figure
    assert mpl.rcParams == before


@pytest.mark.parametrize(
    ("data", "loss", "penalty", "x"),
    [
        (DIABETES, "gaussian", "l1", "log_lambda"),
        (DIABETES, "poisson", "l1", "lambda"),
        (CANCER, "exponential", "l1", "log_lambda"),
        (CANCER, "deviance", "scad", "log_lambda"),
    ],
)
def test_drawn_curves_stay_within_two_pixels_of_the_exact_solution(data, loss, penalty, x):
    X, y = data
    path = bregman_lars(X, y, loss, penalty)
    ax = draw(plot_path, path, x=x, labels=3)
    for name in ax.get_legend_handles_labels()[1]:
        column, pixels = X.columns.get_loc(name), ax.transData.transform(vertices(ax, name))
        starts, steps = pixels[:-1], np.diff(pixels, axis=0)
        long = np.flatnonzero(steps[:, 0] > 2)
        assert len(long) > 5
        for on_chord in starts[long] + 0.4 * steps[long]:
            lam = ax.transData.inverted().transform(on_chord)[0]
            exact = ax.transData.transform([lam, path.at(lam).coef[column] * X[name].std(ddof=0)])
            assert abs(exact[1] - on_chord[1]) < 2


def test_lines_break_at_jumps():
    path = bregman_lars(*CANCER, "deviance", "scad", lambda_min_ratio=0.02)
    jumps = [event.lam for event in path.events if event.kind == "jumps"]
    ax = draw(plot_path, path, labels=30)
    assert jumps
    for name, jump in itertools.product(ax.get_legend_handles_labels()[1], jumps):
        lambdas, heights = vertices(ax, name).T
        joined = np.isfinite(heights[:-1] + heights[1:])
        assert not (joined & (lambdas[:-1] >= jump) & (lambdas[1:] < jump)).any()


def test_log_axis_reaches_the_least_squares_fit_and_marks_every_knot(path):
    X, y = DIABETES
    ax = draw(plot_path, path, standardized=False, lam=2.0)
    least_squares = np.linalg.lstsq(np.c_[X, np.ones(len(X))], y)[0]
    assert ax.get_xlim()[1] == 0
    assert "0" in [label.get_text() for label in ax.get_xticklabels()]
    assert_allclose([vertices(ax, name)[-1] for name in X], np.c_[np.zeros(10), least_squares[:-1]], rtol=1e-6)
    assert_array_equal([segment[0, 0] for segment in find(ax, "knots")[0].get_segments()], path.knots)
    assert vertices(ax, "chosen")[0, 0] == 2.0


def test_default_does_not_depend_on_the_units_of_the_columns(path):
    X, y = DIABETES
    rescaled = bregman_lars(X * 10.0 ** np.arange(-5, 5), y, "gaussian")
    assert_allclose(draw(plot_path, rescaled).get_ylim(), draw(plot_path, path).get_ylim(), rtol=1e-6)


def test_norm_axis_is_the_sum_of_the_curves(path):
    ax = draw(plot_path, path, x="norm", lam=2.0)
    spread = DIABETES[0].std(ddof=0)
    assert vertices(ax, "bmi")[-1, 0] == pytest.approx(np.abs(path.coefficients[-1]) @ spread)
    assert vertices(ax, "chosen")[0, 0] == pytest.approx(np.abs(path.at(2.0).coef) @ spread)


def test_a_blow_up_does_not_flatten_the_rest(path):
    assert draw(plot_path, bregman_lars(*CANCER, "exponential")).get_yscale() == "symlog"
    assert draw(plot_path, path).get_yscale() == "linear"


@pytest.mark.parametrize("limits", [None, (20, 1)])
def test_model_sizes_are_right_also_after_zooming(path, limits):
    ax = draw(plot_path, path)
    ax.set_xlim(limits)
    top = ax.child_axes[0]
    assert len(top.get_xticks()) >= 4
    for place, label in zip(top.get_xticks(), top.get_xticklabels(), strict=True):
        lam = (ax.transAxes - ax.transData).transform([place, 0])[0]
        assert int(label.get_text()) == len(path.at(lam).support)


@pytest.mark.parametrize("layout", ["constrained", None])
@pytest.mark.parametrize("size", [(7, 4.4), (5, 2)])
def test_names_neither_overlap_nor_leave_the_figure(layout, size):
    ax = draw(plot_path, bregman_lars(*CANCER, "deviance", lambda_min_ratio=0.002), layout, size, labels=30)
    boxes = name_boxes(ax)
    assert len(boxes) >= 5
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    assert all(ax.bbox.x1 < box.x0 and box.x1 < ax.figure.bbox.x1 and box.y1 < ax.figure.bbox.y1 for box in boxes)


def test_names_stay_in_their_panel_after_tight_layout():
    figure, path = Figure((11, 4)), bregman_lars(*CANCER, "deviance", lambda_min_ratio=0.05)
    canvas, (first, second) = FigureCanvasAgg(figure), figure.subplots(1, 2)
    plot_path(path, ax=first)
    plot_entry_order(path, ax=second)
    figure.tight_layout()
    canvas.draw()
    assert max(box.x1 for box in name_boxes(first)) < second.get_tightbbox().x0


def test_a_wide_path_needs_few_extra_solutions(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200, 5000))
    path = bregman_lars(X, rng.logistic(size=200) < 3 * X[:, 7], "deviance")
    solve, asked = path.curve.solver(), []
    monkeypatch.setattr(Curve, "solver", lambda curve: lambda lam: asked.append(lam) or solve(lam))
    ax = draw(plot_path, path)
    assert 0 < len(asked) < 100 < len(path.knots)
    assert ax.texts[0].get_text() == "x7"
    assert len(ax.texts) + len(ax.collections[0].get_segments()) == len(path.curve.columns)


def test_a_grid_path_shows_its_own_points_only():
    path = bregman_lars(*DIABETES, "gaussian", lambdas=[0, 100, 10, 1])
    ax = draw(plot_path, path, standardized=False, labels="bmi")
    assert_allclose(vertices(ax, "bmi"), np.c_[[100, 10, 1, 0], path.coefficients[:, 2]])
    assert not find(ax, "knots")
    assert vertices(draw(plot_entry_order, path), "positive")[:, 0].tolist() == [10, 1, 0]


@pytest.mark.parametrize("x", ["log_lambda", "lambda", "norm"])
def test_one_point_paths(x):
    X, y = DIABETES
    empty = bregman_lars(np.ones((len(y), 2)), y, "gaussian")
    assert draw(plot_path, empty, x=x, lam=0).texts[0].get_text() == "No feature is selected"
    assert draw(plot_entry_order, empty).texts[0].get_text() == "No feature enters"
    free = bregman_lars(X[["bmi"]], y, "gaussian", unpenalized="bmi")
    ax = draw(plot_path, free, x=x, standardized=False)
    assert vertices(ax, "bmi")[0, 1] == pytest.approx(np.polyfit(X["bmi"], y, 1)[0])
    assert find(ax, "bmi")[0].get_marker() == "o"
    single = bregman_lars(X, y, "gaussian", lambdas=[10])
    assert len(draw(plot_path, single, x=x).texts) == len(single.supports[0])


def test_names_are_shown_as_typed():
    names = ["_hidden", r"$\frac$ a_b", "<b>=1</b>", "cost in $ or $"]
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.standard_normal((200, 4)), columns=names)
    y = pd.Series(np.where(X.sum(axis=1) > rng.logistic(size=200), r"$\bad$", "$"), name="y_$")
    path = bregman_lars(X, y, "deviance")
    subjects = {
        plot_path: (path, {}),
        plot_entry_order: (path, {}),
        plot_forest: (path.at(0).summary(), {}),
        plot_stability: (stability_selection(X, y, "deviance"), {"labels": 4}),
    }
    for plot, (subject, options) in subjects.items():
        figure, svg = pickle.loads(pickle.dumps(draw(plot, subject, **options).figure)), io.StringIO()
        with mpl.rc_context({"svg.fonttype": "none"}):
            figure.savefig(svg, format="svg")
        text = svg.getvalue().replace("&lt;", "<").replace("&gt;", ">")
        assert all(f">{name}</text>" in text for name in names)
    ax = draw(plot_path, path)
    assert len(ax.legend().get_texts()) == 4
    ax.figure.canvas.draw()


def test_entry_order_matches_scikit_learn_and_shows_a_change_of_sign(path):
    X, y = DIABETES
    Z = (X - X.mean()) / X.std(ddof=0)
    lambdas, _, coefficients = lars_path(Z.to_numpy(), (y - y.mean()).to_numpy(), method="lasso")
    entry = (coefficients != 0).argmax(axis=1)
    ax = draw(plot_entry_order, path)
    assert row_names(ax) == list(X.columns[np.argsort(entry)])
    row = row_names(ax).index("s3")
    negative, positive = (
        [bar for bar in find(ax, sign) if round(bar.get_center()[1]) == row] for sign in ("negative", "positive")
    )
    assert negative[0].get_x() + negative[0].get_width() == pytest.approx(lambdas[entry[6] - 1])
    assert 0 == positive[0].get_x() < positive[0].get_width() < negative[0].get_x()


def test_tuning_curve_shows_scores_band_and_choice(adaptive):
    ax = draw(plot_selection, adaptive)
    assert_array_equal(vertices(ax, "scores"), np.c_[adaptive.lambdas, adaptive.scores])
    assert_array_equal(vertices(ax, "chosen"), [[adaptive.lam_1se, adaptive.tuning_score]])
    band = ax.collections[0].get_paths()[0].vertices[:, 1]
    assert band.max() == pytest.approx((adaptive.scores + adaptive.standard_errors).max())


def test_exploding_and_missing_scores_leave_the_optimum_visible(adaptive):
    scores = adaptive.scores.copy()
    scores[-3:] = 1e30, np.inf, np.nan
    low, high = draw(plot_selection, replace(adaptive, scores=scores)).get_ylim()
    assert low < np.nanmin(scores) < scores[0] < high < 2 * scores[0]


def test_an_information_criterion_has_no_band(path):
    assert not draw(plot_selection, select_by_information(path)).collections


def test_surface_has_one_strip_for_each_kappa(adaptive):
    ax = draw(plot_selection, adaptive, surface=True)
    for strip, scores in zip(ax.collections, adaptive.surface_scores, strict=True):
        assert_array_equal(strip.get_array().ravel(), scores[np.isfinite(scores)])
    lam, row = vertices(ax, "chosen")[0]
    assert (lam, adaptive.kappas[int(row)]) == (adaptive.lam, adaptive.kappa)


def test_stability_names_the_stable_features():
    stability = stability_selection(*DIABETES, "gaussian")
    ax = draw(plot_stability, stability)
    assert {text.get_text() for text in ax.texts} == {stability.feature_names[j] for j in stability.support}
    assert vertices(ax, "bmi")[-1, 1] == stability.probabilities[-1, stability.columns.tolist().index(2)]
    assert vertices(ax, "threshold")[0, 1] == stability.threshold


@pytest.mark.parametrize(
    ("loss", "y", "mu", "gap"),
    [
        ("quadratic", -1, 2, 9),
        ("deviance", 1, 0.25, np.log(4)),
        ("exponential", 0, 0.8, 2),
        ("poisson", 0, 2, 2),
        ("gamma", 1, 4, np.log(4) - 0.75),
        (losses.Quasi(lambda mu: mu), 0, 2, 2),
    ],
)
def test_loss_is_the_gap_under_a_true_tangent(loss, y, mu, gap):
    ax = draw(plot_loss, loss, y=y, mu=mu)
    (arrow,), (curve, tangent) = find(ax, "gap"), (line.get_xydata() for line in ax.lines[:2])
    assert arrow.xyann[1] - arrow.xy[1] == pytest.approx(gap)
    above = np.polyval(np.polyfit(*tangent.T, 1), curve[:, 0]) - curve[:, 1]
    assert -1e-9 < np.nanmin(above) < 1e-3
    assert find(draw(plot_loss, loss), "gap")


def table(**changes):
    columns = [[9, 2, 0.5, np.nan], [8, 1.5, 0, 0], [10, 3, 1.2, np.inf], [0, 0.001, 0.2, 1]]
    numbers = dict(zip(["estimates", "lower", "upper", "pvalues"], np.array(columns), strict=True))
    names = ("(intercept)", "a", "b", "c")
    return replace(Table("P(y = 1)", names, level=0.95, ratio="odds ratio", has_intercept=True, **numbers), **changes)


def test_forest_plot_of_ratios_with_unbounded_intervals():
    ax = draw(plot_forest, table())
    assert (ax.get_xscale(), ax.get_xlabel()) == ("log", "odds ratio with 95% interval")
    assert row_names(ax) == ["a", "b", "c"]
    assert_array_equal(vertices(ax, "estimates"), [[2, 0], [0.5, 1]])
    assert_array_equal(find(ax, "intervals")[0].get_segments()[0], [[1.5, 0], [3, 0]])
    assert [heads.get_ydata().tolist() for heads in find(ax, "open")] == [[1, 2], [2]]
    assert [text.get_text() for text in ax.texts] == ["2.00  (1.50, 3.00)", "0.50  (0.00, 1.20)", "–  (0.00, ∞)"]


def test_forest_plot_says_when_it_leaves_rows_out():
    ax = draw(plot_forest, table(pvalues=np.array([0, 0.3, 0.2, 0.1])), features=2)
    assert (row_names(ax), ax.get_title("left")) == (["b", "c"], "P(y = 1): 2 of 3 terms")
    assert row_names(draw(plot_forest, table(), features=["a", "(intercept)"], intercept=True)) == ["(intercept)", "a"]


def test_forest_plot_of_a_summary(path):
    assert_array_equal(vertices(draw(plot_forest, path.at(5).summary()), "estimates")[:, 0], path.at(5).values)
    assert draw(plot_forest, path.at(1e3).summary()).texts[0].get_text() == "No feature is selected"


def test_bad_arguments(path):
    for plot, subject, options, message in [
        (plot_path, path, {"x": "log"}, "x must be"),
        (plot_path, path, {"labels": ["bmj"]}, "Did you mean 'bmi'"),
        (plot_path, path, {"labels": -1}, "labels must be"),
        (plot_path, path, {"lam": -1}, "lam must be"),
        (plot_path, path.at(1), {}, "path must be a Path"),
        (plot_selection, select_by_information(path), {"surface": True}, 'penalty="adaptive"'),
        (plot_forest, path.at(1), {}, r"fit\.summary\(\)"),
        (plot_loss, "deviance", {"mu": 1}, "mu must be between 0 and 1"),
        (plot_loss, "poisson", {"y": -1}, "y must be"),
    ]:
        with pytest.raises(ValueError, match=message):
            draw(plot, subject, **options)


def test_a_plot_of_inference_keeps_the_order_and_counts_what_it_leaves_out():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((400, 40))
    inference = infer(X, X[:, 39] + rng.standard_normal(400), "gaussian", max_features=40)
    ax = inference.plot(ax=Figure().subplots())
    columns = [int(label.get_text()[1:]) for label in ax.get_yticklabels()]
    assert columns == sorted(columns)
    assert columns[-1] == 39
    assert ax.get_title("left") == "E(y): 25 of 40 terms"
    assert len(inference.plot(top=35, ax=Figure().subplots()).get_yticklabels()) == 35
