"""Judges a path by the optimality conditions, from the definition of the criterion and none of the library's code."""

from itertools import pairwise

import numpy as np
from scipy import optimize, sparse, special

from lars_bregman import losses, penalties


def _probit_derivative(y, eta):
    def hazard(z):
        return np.sqrt(2 / np.pi) / special.erfcx(z / np.sqrt(2))

    return (1 - y) * hazard(eta) - y * hazard(-eta)


def _times_exp(factor, exponent):
    return factor * np.exp(np.where(factor == 0, 0.0, exponent))


# name: (the library's loss, dQ/dη)
LOSSES = {
    "gaussian": ("gaussian", lambda y, eta: eta - y),
    "quadratic": ("quadratic", lambda y, eta: 2 * eta - 2 * y),
    "deviance": ("deviance", lambda y, eta: special.expit(eta) - y),
    "exponential": ("exponential", lambda y, eta: (_times_exp(1 - y, eta / 2) - _times_exp(y, -eta / 2)) / 2),
    "probit": (losses.Deviance(link="probit"), _probit_derivative),
    "poisson": ("poisson", lambda y, eta: np.exp(eta) - y),
    "gamma": ("gamma", lambda y, eta: 1 - y / np.exp(eta)),
    "tweedie": (losses.Tweedie(1.5), lambda y, eta: np.exp(eta / 2) - _times_exp(y, -eta / 2)),
    "negative binomial": (
        losses.NegativeBinomial(size=3),
        lambda y, eta: 3 * (np.exp(eta) - y) / (np.exp(eta) + 3),
    ),
}


class Judge:
    """Takes the arguments of `bregman_lars`, with `loss` as a key of LOSSES or as dQ/dη itself."""

    def __init__(
        self, X, y, loss, penalty=None, sample_weight=None, offset=0.0, fit_intercept=True, standardize=True, tol=1e-7
    ):
        X = X.toarray() if sparse.issparse(X) else np.asarray(X, float)
        n, p = X.shape
        v = np.ones(n) if sample_weight is None else np.asarray(sample_weight, float)
        kept = v > 0
        X, self.y, self.v = X[kept], np.asarray(y, float)[kept], v[kept] / v.sum()
        self.offset = np.broadcast_to(offset, n)[kept]
        self.derivative = LOSSES[loss][1] if isinstance(loss, str) else loss
        self.penalty, self.fit_intercept, self.tol = penalty or penalties.L1(), fit_intercept, tol
        self.mean = self.v @ X if fit_intercept else np.zeros(p)
        self.centered = np.where((np.ptp(X, axis=0) == 0) & fit_intercept, 0.0, X - self.mean)
        self.spread = np.sqrt(self.v @ self.centered**2)
        self.s = np.where(self.spread > 0, self.spread, 1.0) if standardize else np.ones(p)
        given = (self.penalty.weights, 1.0), (self.penalty.lower, -np.inf), (self.penalty.upper, np.inf)
        self.w, self.lower, self.upper = (
            np.full(p, unset if value is None else value, float) for value, unset in given
        )
        self.w[self.lower == self.upper] = np.inf
        null = self.offset + (self._null_intercept() if fit_intercept else 0.0)
        self.h = self._curvatures(null).sum() if standardize else 1.0
        self.null_score = np.abs(self._scores(null) @ self.centered / self.s).max()

    def _null_intercept(self):
        def score(intercept):
            return self._scores(self.offset + intercept).sum()

        width = 1.0
        while score(-width) > 0 or score(width) < 0:
            width *= 2
        return optimize.brentq(score, -width, width, xtol=1e-300, maxiter=2000)

    def _scores(self, eta):
        return self.v * self.derivative(self.y, eta)

    def _curvatures(self, eta):
        return (self._scores(eta + 1e-4) - self._scores(eta - 1e-4)) / 2e-4

    def _eta(self, intercept, coef):
        return self.offset + (intercept + self.mean @ coef) + self.centered @ coef

    def _slope(self, lam, size):
        level, penalty = lam * np.where(np.isinf(self.w), 0.0, self.w), self.penalty
        if isinstance(penalty, penalties.SCAD):
            return np.minimum(level, np.maximum(penalty.a * level - self.h * size, 0) / (penalty.a - 1))
        if isinstance(penalty, penalties.MCP):
            return np.maximum(level - self.h * size / penalty.gamma, 0)
        return level * (penalty.l1_ratio + (1 - penalty.l1_ratio) * size)

    def error(self, lam, intercept, coef):
        """The steepest descent that any one coefficient has open to it, in units of the allowed error."""
        assert np.all((self.lower <= coef) & (coef <= self.upper))
        assert not coef[np.isinf(self.w) | (self.spread == 0)].any()
        scores = self._scores(self._eta(intercept, coef))
        gradient, slope = scores @ self.centered / self.s, self._slope(lam, self.s * np.abs(coef))
        upwards = np.where(coef < self.upper, gradient + np.where(coef >= 0, slope, -slope), 0.0)
        downwards = np.where(coef > self.lower, -gradient + np.where(coef <= 0, slope, -slope), 0.0)
        descent = -np.minimum(upwards, downwards)[np.isfinite(self.w)].min(initial=0.0)
        if self.fit_intercept:
            descent = max(descent, abs(scores.sum()) * (self.spread / self.s)[np.isfinite(self.w)].max(initial=0.0))
        penalized = self.w[(self.w > 0) & np.isfinite(self.w) & (self.spread > 0)]
        allowed = self.tol * max(lam * penalized.min() if len(penalized) else 0.0, 1e-3 * self.null_score)
        # What reporting in the user's units, and this evaluation itself, can lose to rounding.
        reach = np.abs(self.offset) + abs(intercept) + (np.abs(self.mean) + np.abs(self.centered)) @ np.abs(coef)
        noise = np.abs(scores).sum() + np.abs(self._curvatures(self._eta(intercept, coef))) @ (1 + reach)
        return descent / (allowed + 2e-15 * noise * (self.spread / self.s).max() + 1e-300)

    def is_local_minimum(self, lam, intercept, coef):
        on = np.flatnonzero(coef)
        size = self.s * np.abs(coef)
        with np.errstate(invalid="ignore"):  # the less concave side, for a coefficient at the end of a piece
            sides = [(self._slope(lam, size * (1 + step)) - self._slope(lam, size)) / (size * step) for step in STEPS]
        Z = self.centered[:, on] / self.spread[on]
        Z = np.column_stack([Z, np.ones((len(Z), int(self.fit_intercept)))])
        bends = np.zeros(Z.shape[1])
        bends[: len(on)] = np.maximum(*sides)[on] * (self.s[on] / self.spread[on]) ** 2
        hessian = Z.T @ (self._curvatures(self._eta(intercept, coef))[:, None] * Z)
        return np.linalg.eigvalsh(hessian + np.diag(bends)).min(initial=0.0) >= -1e-5 * hessian.max(initial=0.0)

    def check_points(self, path):
        assert np.all(np.diff(path.lambdas) < 0)
        for lam, intercept, coef in zip(path.lambdas, path.intercepts, path.coefficients, strict=True):
            error = self.error(lam, intercept, coef)
            assert error <= 1, f"{error:.3g} times the tolerance at λ = {lam:g} of {path.lambdas[0]:g}"

    def check_path(self, path, shares=(0.03, 0.5, 0.97)):
        """The path is optimal at its knots and between them, where the support does not change."""
        self.check_points(path)
        for support, (top, bottom) in zip(path.supports, pairwise(path.lambdas), strict=False):
            for lam in top + (bottom - top) * np.array(shares) if top - bottom > 1e-5 * top else ():
                fit = path.at(lam)
                error = self.error(lam, fit.intercept, fit.coef)
                assert error <= 1, f"{error:.3g} times the tolerance between knots, at λ = {lam:g} of {path.knots[0]:g}"
                if lam < 1e-6 * path.knots[0]:  # the tolerance stops shrinking, and no longer tells pieces apart
                    continue
                assert set(fit.support) <= set(support), f"a knot is missing near λ = {lam:g}"
                for column in set(support) - set(fit.support):  # it must be on the point of entering or leaving
                    nudged = fit.coef
                    nudged[column] = np.copysign(1e-300, path.coefficients[path.lambdas >= bottom][-2:, column].sum())
                    assert self.error(lam, fit.intercept, nudged) <= 1, f"an event is misplaced near λ = {lam:g}"
                if not isinstance(self.penalty, penalties.L1):
                    assert self.is_local_minimum(lam, fit.intercept, fit.coef), f"a saddle at λ = {lam:g}"


STEPS = (-1e-4, 1e-4)
