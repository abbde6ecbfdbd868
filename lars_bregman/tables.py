"""Coefficient tables for the terminal, notebooks, data frames and LaTeX."""

import html
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from lars_bregman import design
from lars_bregman._arguments import require_flag
from lars_bregman._formatting import (
    display_width,
    format_number,
    format_pvalue,
    format_ratio,
    latex_number,
    latex_text,
    visible,
    wrapped,
)
from lars_bregman._types import Floats
from lars_bregman.inputs import Factor
from lars_bregman.losses import Gamma, Gaussian, Loss, Quadratic, Tweedie
from lars_bregman.losses.links import CLOGLOG, LOG, LOGIT
from lars_bregman.paths import Fit

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

INTERCEPT = "(intercept)"
MOST_ROWS_SHOWN = 100


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """One row for each coefficient. It prints as text, and as HTML in a notebook.

    Attributes
    ----------
    heading : str
        What is modelled, such as ``P(y = "control")``.
    names : tuple of str
    estimates : ndarray
    standard_errors, lower, upper, pvalues : ndarray or None
        None where the table has no such column. A table of ratios has no standard errors.
    level : float or None
        The confidence level of `lower` and `upper`.
    ratio : str or None
        The kind of ratio shown, such as "odds ratio", or None for plain coefficients.
    has_intercept : bool
        Whether the first row is the intercept.
    notes : tuple of str
        How the figures were made, and when they hold.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from lars_bregman import bregman_lars
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> table = bregman_lars(X, y, loss="gaussian").at(30).summary()
    >>> table.names
    ('(intercept)', 'bmi', 's5')
    >>> list(table.to_frame().columns)
    ['estimate']
    """

    heading: str
    names: tuple[str, ...]
    estimates: Floats
    standard_errors: Floats | None = None
    lower: Floats | None = None
    upper: Floats | None = None
    pvalues: Floats | None = None
    level: float | None = None
    ratio: str | None = None
    has_intercept: bool = False
    notes: tuple[str, ...] = ()

    @property
    def shows_ratios(self) -> bool:
        return self.ratio is not None

    def with_base_levels(self, factors: Iterable[Factor]) -> "Table":
        """This table with a note on the base of each factor that it shows, without which those rows cannot be read."""
        shown = set(self.names)
        used = (each for each in factors if not shown.isdisjoint(map(each.indicator_name, each.levels)))
        bases = ", ".join(visible(each.indicator_name(each.base)) for each in used)
        return replace(self, notes=(*self.notes, f"Base levels: {bases}.")) if bases else self

    def on_scale(self, loss: Loss, exponentiate: bool) -> "Table":
        """This table of coefficients as it is, or as the ratios that they mean under the loss's link."""
        require_flag(exponentiate, "exponentiate")
        if not exponentiate:
            return self
        with np.errstate(over="ignore"):
            estimates = np.exp(self.estimates)
            lower, upper = (None if limit is None else np.exp(limit) for limit in (self.lower, self.upper))
        table = replace(self, estimates=estimates, standard_errors=None, lower=lower, upper=upper, ratio=_ratio(loss))
        baseline = ("The intercept's row is the baseline, not a ratio.",) if self.has_intercept else ()
        return replace(table, notes=baseline + self.notes)

    def to_frame(self) -> "pd.DataFrame":
        """Every row, unrounded, as a pandas data frame. The heading and the notes are in its ``attrs``."""
        import pandas as pd

        columns = {key: values for key, _, values in self._columns}
        frame = pd.DataFrame(columns, index=pd.Index(self.names, name="term"), copy=True)
        frame.attrs.update(heading=self.heading, notes=self.notes)
        return frame

    def to_latex(self) -> str:
        """Every row, with the heading and the notes, as a ``tabular`` that needs the booktabs package."""
        titles, *rows = self._cells(len(self.names))
        span = rf"\multicolumn{{{len(titles)}}}{{l}}"
        body = [" & ".join([latex_text(name), *map(latex_number, numbers)]) + r" \\" for name, *numbers in rows]
        return "\n".join(
            [
                rf"\begin{{tabular}}{{l{'r' * (len(titles) - 1)}}}",
                rf"{span}{{{latex_text(visible(self.heading))}}} \\",
                r"\toprule",
                " & ".join(map(latex_text, titles)) + r" \\",
                r"\midrule",
                *body,
                r"\bottomrule",
                *(rf"{span}{{\footnotesize {latex_text(line)}}} \\" for line in wrapped(self.notes, 80)),
                r"\end{tabular}",
            ]
        )

    def to_html(self) -> str:
        """Every row, with the heading and the notes, as an HTML table."""
        return self._html(len(self.names))

    def to_text(self) -> str:
        """Every row, with the heading and the notes, as aligned text."""
        return self._text(len(self.names))

    def plot(self, **options: Any) -> "Axes":
        """Draw a forest plot. See `lars_bregman.plotting.plot_forest`."""
        from lars_bregman.plotting import plot_forest

        return plot_forest(self, **options)

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        return self._text(MOST_ROWS_SHOWN)

    def _repr_html_(self) -> str:
        return self._html(MOST_ROWS_SHOWN)

    @property
    def _columns(self) -> list[tuple[str, str, Floats]]:
        """The key in a data frame, the printed title and the values of each column."""
        estimate, level = self.ratio or "estimate", f"{100 * (self.level or 0):g}%"
        columns = [
            (estimate.replace(" ", "_"), estimate, self.estimates),
            ("standard_error", "std. error", self.standard_errors),
            ("lower", f"lower {level}", self.lower),
            ("upper", f"upper {level}", self.upper),
            ("pvalue", "p-value", self.pvalues),
        ]
        return [(key, title, values) for key, title, values in columns if values is not None]

    def _cells(self, most: int) -> list[tuple[str, ...]]:
        """The titles, then the first rows."""
        columns = [["", *map(visible, self.names[:most])]]
        for key, title, values in self._columns:
            show = format_pvalue if key == "pvalue" else format_ratio if self.shows_ratios else format_number
            columns.append([title, *map(show, values[:most])])
        return list(zip(*columns, strict=True))

    def _footer(self, most: int) -> tuple[str, ...]:
        hidden = len(self.names) - most
        cut = (f"{hidden:,} more rows are not shown: use to_frame() or to_text().",) if hidden > 0 else ()
        return cut + self.notes

    def _text(self, most: int) -> str:
        rows = self._cells(most)
        first, *widths = (max(map(display_width, column)) for column in zip(*rows, strict=True))
        titles, *body = (
            "  ".join([name + " " * (first - display_width(name)), *map(str.rjust, numbers, widths)])
            for name, *numbers in rows
        )
        rule = "-" * len(titles)
        notes = wrapped(self._footer(most), max(len(rule), 72))
        return "\n".join([visible(self.heading), titles, rule, *body, rule, *notes])

    def _html(self, most: int) -> str:
        titles, *rows = ([html.escape(cell) for cell in row] for row in self._cells(most))
        row_head, left = '<th scope="row" style="text-align: left; white-space: pre">', 'style="text-align: left"'
        notes = "<br>".join(map(html.escape, self._footer(most)))
        return "\n".join(
            [
                '<table class="tex2jax_ignore mathjax_ignore">',  # or a notebook would typeset text between two $
                f'<caption style="caption-side: top">{html.escape(visible(self.heading))}</caption>',
                f"<thead><tr><th>{'</th><th>'.join(titles)}</th></tr></thead>",
                "<tbody>",
                *(f"<tr>{row_head}{name}</th><td>{'</td><td>'.join(numbers)}</td></tr>" for name, *numbers in rows),
                "</tbody>",
                f'<tfoot><tr><td colspan="{len(titles)}" {left}>{notes}</td></tr></tfoot>',
                "</table>",
            ]
        )


def summarize(fit: Fit, exponentiate: bool = False, standardized: bool = False) -> Table:
    """The intercept and the selected coefficients of a fit, without p-values.

    Parameters
    ----------
    fit : Fit
    exponentiate : bool, default False
        Whether to show odds ratios (logit link), rate, mean or risk ratios (log) or hazard ratios (cloglog).
    standardized : bool, default False
        Whether to show the effect of one standard deviation of each numeric column, and not of one unit.

    Returns
    -------
    Table

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from lars_bregman import bregman_lars
    >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> bregman_lars(X, y, loss="deviance").at(0.2).summary(exponentiate=True).ratio
    'odds ratio'
    """
    penalty = "no penalty" if fit.penalty is None else f"{fit.penalty} penalty at lambda = {fit.lam:.4g}"
    note = f"{fit.loss!r}, {penalty}; {len(fit.support):,} of {len(fit.feature_names):,} columns."
    table = replace(coefficient_table(fit), notes=(note,))
    require_flag(standardized, "standardized")
    if standardized:
        units = np.append(np.ones(int(fit.fit_intercept)), _standard_deviations(fit))
        heading = f"{table.heading}, numeric columns per standard deviation"  # a plot shows no notes
        table = replace(table, heading=heading, estimates=table.estimates * units)
    return table.with_base_levels(fit.predictor.schema.factors).on_scale(fit.loss, exponentiate)


def coefficient_table(fit: Fit) -> Table:
    """The intercept, if there is one, and then the support."""
    first = int(fit.fit_intercept)
    names, estimates = (INTERCEPT,) * first + fit.support_names, np.append([fit.intercept] * first, fit.values)
    return Table(fit.predictor.target, names, estimates, has_intercept=bool(first))


def _standard_deviations(fit: Fit) -> Floats:
    """Of each column in the support, under the row weights; 1 for an indicator, whose level is its unit."""
    if fit.training is None:
        raise ValueError(
            "standardized=True needs the training rows, which no fit holds once it is pickled, saved or part of an "
            "estimator. Call summary on the fit from bregman_lars or tune."
        )
    schema = fit.predictor.schema
    is_indicator = np.isin(schema.sources[fit.support], [factor.position for factor in schema.factors])
    return np.where(is_indicator, 1.0, design.standardized(fit.support_data(), centered=True).spread)


def _ratio(loss: Loss) -> str:
    if loss.link is LOG:
        of_amounts = isinstance(loss, Gamma | Tweedie | Gaussian | Quadratic)
        return "risk ratio" if loss.is_binary else "mean ratio" if of_amounts else "rate ratio"
    if loss.link is LOGIT:
        return "odds ratio"
    if loss.link is CLOGLOG:
        return "hazard ratio"
    raise ValueError(
        f"exponentiate gives ratios only under a log, logit or cloglog link, but the loss is {loss!r}. "
        "Leave it out, or fit with one of those links."
    )
