import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from lars_bregman import losses

estimate_size = losses.NegativeBinomial.estimate_size


def test_it_is_the_size_that_statsmodels_fits():
    rng = np.random.default_rng(0)
    X = sm.add_constant(rng.standard_normal(2000))
    y = rng.negative_binomial(2, 2 / (2 + np.exp(X @ [1, 0.5])))
    fit = sm.NegativeBinomial(y, X).fit(method="newton", start_params=[1, 0.5, 0.5], disp=0)
    assert estimate_size(y, fit.predict()) == pytest.approx(1 / fit.params[-1], rel=1e-5)


@pytest.mark.parametrize(("size", "mean"), [(0.01, 5), (0.5, 0.1), (300, 1000)])
def test_no_size_is_more_likely_and_weights_are_repeats(size, mean):
    rng = np.random.default_rng(0)
    y, counts = rng.negative_binomial(size, size / (size + mean), 3000), rng.integers(0, 3, 3000)
    sizes = estimate_size(np.where(counts, y, np.nan), mean, counts) * np.array([0.999, 1, 1.001])
    assert stats.nbinom.logpmf(y.repeat(counts)[:, None], sizes, sizes / (sizes + mean)).sum(axis=0).argmax() == 1


def test_huge_counts_have_the_shape_of_a_gamma_distribution():
    y = np.random.default_rng(0).negative_binomial(5, 5e-9, 3000)
    assert estimate_size(y, y.mean()) == pytest.approx(stats.gamma.fit(y, floc=0)[0], rel=1e-4)


@pytest.mark.parametrize(
    ("y", "mean", "message"),
    [
        ([2, 3, 4], 3, "not overdispersed"),
        ([0, -1, 9], 3, "y must be.*row 1"),
        ([0, 1, 9], [3, np.nan, 3], "mean has a missing value.*row 1"),
        ([0, 1, 9], [3, 3], "one value for each"),
        ([0, 1, 9], [-1, 0, 2], "mean must be positive"),
        ([0, 0, 0], 3, "a count above 0"),
    ],
)
def test_bad_input(y, mean, message):
    with pytest.raises(ValueError, match=message):
        estimate_size(y, mean)
