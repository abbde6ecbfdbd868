import copy
import json
import math
import pickle

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, special, stats
from sklearn.base import clone
from sklearn.metrics import log_loss, mean_tweedie_deviance

from lars_bregman import losses

PROBABILITY_LINKS = ["logit", "probit", "cloglog"]
LINKS = ["identity", "log", "inverse", "sqrt", *PROBABILITY_LINKS]
CAUCHIT = losses.Link(
    lambda mu: np.tan(np.pi * (mu - 0.5)),
    lambda eta: 0.5 + np.arctan(eta) / np.pi,
    lambda eta: 1 / (np.pi * (1 + eta**2)),
    name="cauchit",
    mean_range=(0, 1),
)


def bernoulli_variance(mu):
    return mu * (1 - mu)


def boosting(link="logit"):
    return losses.Bregman(
        lambda mu: 2 * np.sqrt(mu * (1 - mu)),
        lambda mu: (1 - 2 * mu) / np.sqrt(mu * (1 - mu)),
        lambda mu: -0.5 * (mu * (1 - mu)) ** -1.5,
        link=link,
    )


def entropy(link="log"):
    return losses.Bregman(lambda mu: mu - mu * np.log(mu), lambda mu: -np.log(mu), lambda mu: -1 / mu, link=link)


class Secant(losses.Loss):
    def variance(self, mu):
        return 1 + mu**2


FAMILIES = [
    losses.Gaussian,
    losses.Quadratic,
    losses.Deviance,
    losses.Exponential,
    losses.Poisson,
    losses.Gamma,
    lambda link: losses.Tweedie(0.5, link),
    lambda link: losses.Tweedie(1.5, link),
    lambda link: losses.Tweedie(3, link),
    lambda link: losses.NegativeBinomial(2, link),
    lambda link: losses.Quasi(lambda mu: mu + mu**3, link),
    boosting,
    entropy,
    Secant,
]
every_loss = pytest.mark.parametrize(
    "loss", [family(link) for family in FAMILIES for link in [*LINKS, CAUCHIT]], ids=repr
)


@pytest.fixture(autouse=True)
def _as_the_engine_calls(request):
    """`gradient` leaves warnings to its caller. Tests marked by the `strict` fixture see them all."""
    with np.errstate(all="warn" if "strict" in request.fixturenames else "ignore", under="ignore"):
        yield


@pytest.fixture
def strict():
    pass


def sample(loss):
    """Responses that include each allowed end of the range, and two rows of linear predictors."""
    rng = np.random.default_rng(0)
    top = 0.95 if loss.is_binary else 6.0
    y = rng.uniform(0.05, top, 12)
    if getattr(loss, "power", 0) < 2:
        y[0] = 0
    if loss.is_binary:
        y[1] = 1
    eta = loss.link(rng.uniform(0.05, top, (2, 12)))
    y.flags.writeable = eta.flags.writeable = False
    return y, eta


def slope(function, x, step=1e-4):
    near, far = (function(x + k * step) - function(x - k * step) for k in (1, 2))
    return (8 * near - far) / (12 * step)


@every_loss
def test_derivatives_match_differences(loss):
    y, eta = sample(loss)
    assert_allclose(loss.gradient(y, eta), slope(lambda t: loss.value(y, t), eta), rtol=1e-6, atol=1e-8)
    assert_allclose(loss.curvature(y, eta), slope(lambda t: loss.gradient(y, t), eta), rtol=1e-7, atol=1e-9)
    assert_allclose(loss.link.inverse_derivative(eta), slope(loss.link.inverse, eta), rtol=1e-8)
    assert not loss.is_convex or (loss.curvature(y, eta) >= -1e-10).all()
    assert loss.is_quadratic == (np.ptp(loss.curvature(y, eta)) == 0)


@every_loss
def test_value_is_the_integral_of_the_variance_and_the_divergence_of_the_generator(loss):
    y, eta = sample(loss)
    mu = loss.link.inverse(eta[0])
    integrals = [
        integrate.quad(lambda s, y=a: (y - s) / loss.variance(np.array(s)), m, a, epsabs=1e-11)[0]
        for a, m in zip(y, mu, strict=True)
    ]
    assert_allclose(loss.value(y, eta[0]), integrals, rtol=1e-7, atol=1e-10)
    divergence = loss.generator(mu) - loss.generator(y) + (y - mu) * slope(loss.generator, mu)
    assert_allclose(loss.value(y, eta[0]), divergence, rtol=1e-6, atol=1e-8)
    assert_allclose(loss.value(mu, eta[0]), 0, atol=1e-14)


@every_loss
def test_blocks_equal_single_rows_and_arguments_are_not_shared(loss):
    y, eta = sample(loss)
    for method in (loss.value, loss.gradient, loss.curvature, lambda y, eta: loss.gradient_for(y)(eta)):
        block = method(y, eta)
        assert block.dtype == np.float64 and block.flags.writeable and not np.shares_memory(block, eta)
        assert_allclose(block, [method(y, row) for row in eta], rtol=1e-12)


@every_loss
def test_valid_input_passes_the_checks_and_starts_at_the_mean(loss, strict):
    y, _ = sample(loss)
    loss.check_response(y)
    loss.check_functions(y)
    weights = np.arange(12) / 66
    intercept = loss.starting_intercept(y, weights, np.full(12, 0.1))
    assert_allclose(loss.link.inverse(np.array([intercept + 0.1])), weights @ y)


@every_loss
def test_extreme_predictors_give_no_warning_and_no_negative_value(loss, strict):
    y, _ = sample(loss)
    eta = np.outer([-1e4, -800, -40, 0, 40, 800, 1e4], np.ones(12))
    loss.curvature(y, eta)
    assert not (loss.value(y, eta) < 0).any()


@pytest.mark.parametrize("power", [0.5, 1, 1 + 1e-3, 1.5, 2, 3])
def test_tweedie_values_are_half_of_sklearns_deviance(power):
    y, eta = sample(losses.Tweedie(power))
    if power < 1:  # scikit-learn refuses powers that have no distribution
        expected = sm.families.Tweedie(var_power=power).deviance(y, np.exp(eta[0])) / y.size
    else:
        expected = mean_tweedie_deviance(y, np.exp(eta[0]), power=power)
    assert_allclose(2 * losses.Tweedie(power).value(y, eta[0]).mean(), expected, rtol=1e-10)


@pytest.mark.parametrize(
    ("loss", "family"),
    [
        (losses.Gaussian(), sm.families.Gaussian()),
        (losses.Poisson(), sm.families.Poisson()),
        (losses.Gamma("inverse"), sm.families.Gamma()),
        (losses.NegativeBinomial(4), sm.families.NegativeBinomial(alpha=0.25)),
        (losses.Deviance(), sm.families.Binomial()),
        (losses.Deviance("probit"), sm.families.Binomial(sm.families.links.Probit())),
        (losses.Deviance("cloglog"), sm.families.Binomial(sm.families.links.CLogLog())),
    ],
)
def test_values_are_half_of_statsmodels_deviance(loss, family):
    y, eta = sample(loss)
    assert_allclose(2 * loss.value(y, eta[0]).sum(), family.deviance(y, family.link.inverse(eta[0])), rtol=1e-10)


@pytest.mark.parametrize("n", [10, 5000])
def test_logistic_loss_on_short_and_long_arrays(n, strict):
    y, eta = np.arange(n) % 2.0, np.linspace(-8, 8, n)
    loss = losses.Deviance()
    assert_allclose(loss.value(y, eta).mean(), log_loss(y, special.expit(eta)))
    assert_allclose(loss.link.inverse(100 * eta), special.expit(100 * eta), rtol=1e-15, atol=1e-300)
    assert_allclose(loss.gradient(y, eta), special.expit(eta) - y, rtol=0, atol=3e-16)


@pytest.mark.parametrize("loss", [losses.Exponential(), losses.Deviance("probit")])
def test_the_shortcut_for_labels_equals_the_gradient(loss):
    y, eta = np.array([0.0, 1.0]), np.outer(np.linspace(-60, 60, 25), [1, 1])
    assert_allclose(loss.gradient_for(y)(eta), loss.gradient(y, eta), rtol=1e-14)


TWINS = [
    *[(losses.Quasi(bernoulli_variance, link), losses.Deviance(link), [0, 0.3, 1]) for link in PROBABILITY_LINKS],
    (boosting(), losses.Exponential(), [0, 0.3, 1]),
    (losses.Quasi(lambda mu: 2 * (mu * (1 - mu)) ** 1.5, "logit"), losses.Exponential(), [0, 0.3, 1]),
    (entropy(), losses.Poisson(), [0, 3, 1e9]),
    (losses.Quasi(lambda mu: mu), losses.Poisson(), [0, 3, 1e9]),
    (losses.Quasi(lambda mu: mu**1.99), losses.Tweedie(1.99), [0, 1e-8, 1e9]),
    (losses.Quasi(lambda mu: mu**2), losses.Gamma(), [1e-8, 3, 1e9]),
    (losses.Quasi(lambda mu: mu + mu**2 / 2), losses.NegativeBinomial(2), [0, 3, 1e9]),
]


@pytest.mark.parametrize(("custom", "twin", "y"), TWINS)
def test_callables_match_their_built_in_twins_far_into_the_tails(custom, twin, y):
    y = np.array(y, dtype=float)
    reach = {"logit": 300, "probit": 40, "cloglog": 8, "log": 300}[twin.link.name]
    eta = np.outer(np.sinh(np.linspace(-1, 1, 60) * np.arcsinh(reach)), np.ones(3))
    gradient = twin.gradient(y, eta)
    assert_allclose(custom.value(y, eta), twin.value(y, eta), rtol=1e-9, atol=1e-300)
    assert_allclose(custom.gradient(y, eta), gradient, rtol=1e-10, atol=1e-15)
    error = np.abs(custom.curvature(y, eta) - twin.curvature(y, eta))
    assert (error <= 1e-8 * twin.curvature(y, eta) + 1e-11 * np.abs(gradient) + 1e-300).all()


@pytest.mark.parametrize("scale", [1e-8, 1, 1e8])
@pytest.mark.parametrize("link", ["identity", "inverse", "sqrt", "log"])
def test_numerical_curvature_and_value_do_not_depend_on_units(scale, link):
    custom, twin = losses.Quasi(lambda mu: mu**1.3, link), losses.Tweedie(1.3, link)
    y, eta = scale * np.array([0, 1, 50, 2]), twin.link(scale * np.array([1, 1.1, 0.01, 300]))
    custom.check_functions(y)
    entropy(link).check_functions(y)
    assert_allclose(custom.curvature(y, eta), twin.curvature(y, eta), rtol=1e-8)
    assert_allclose(custom.value(y, eta), twin.value(y, eta), rtol=1e-9)


@pytest.mark.parametrize(
    ("loss", "y", "eta", "value", "gradient", "curvature"),
    [
        (losses.Deviance(), 0, 2000, 2000, 1, 0),
        (losses.Deviance(), 0, 50, 50, 1, math.exp(-50)),
        (losses.Quasi(bernoulli_variance, "logit"), 0, 50, 50, 1, math.exp(-50)),
        (losses.Quasi(bernoulli_variance, "logit"), 1, -2000, 2000, -1, 0),
        (losses.Deviance("probit"), 1, -1e4, -stats.norm.logcdf(-1e4), -1e4 - 1e-4, 1 - 1e-8),
        (losses.Deviance("cloglog"), 1, 2000, 0, 0, 0),
        (losses.Deviance("cloglog"), 1, -50, 50, -1, math.exp(-50) / 2),
        (losses.Exponential(), 1, 5000, 0, 0, 0),
        (losses.Exponential(), 0, -5000, 0, 0, 0),
        (boosting(), 1, 5000, 0, 0, 0),
        (losses.Poisson(), 2, -2000, 2 * math.log(2) + 3998, -2, 0),
        (losses.Gamma(), 1, 2000, 1999, 1, 0),
        (losses.Tweedie(1.5), 0, -5000, 0, 0, 0),
        (losses.NegativeBinomial(2), 0, 2000, 2 * (2000 - math.log(2)), 2, 0),
    ],
)
def test_limits(loss, y, eta, value, gradient, curvature):
    y, eta = np.array([y], dtype=float), np.array([eta], dtype=float)
    found = np.ravel([loss.value(y, eta), loss.gradient(y, eta), loss.curvature(y, eta)])
    assert_allclose(found, [value, gradient, curvature], rtol=1e-10, atol=1e-300)


def test_a_huge_count_does_not_cancel():
    y, gap = np.array([1e9]), 1e-5
    assert_allclose(losses.Poisson().value(y, np.log(y) + gap), 1e9 * (gap**2 / 2 + gap**3 / 6), rtol=1e-8)


@pytest.mark.parametrize(
    ("loss", "outside"),
    [
        (losses.Poisson("identity"), [-1, 0]),
        (losses.Poisson("sqrt"), [-1, -1e-9]),
        (losses.Gamma("identity"), [-1, 0]),
        (losses.Gamma("inverse"), [-1, 0]),
        (losses.Gaussian("sqrt"), [-1, -2]),
        (losses.NegativeBinomial(2, "identity"), [-1, -5]),
        (losses.Deviance("identity"), [-0.1, 1.1]),
        (losses.Deviance("log"), [0, 1]),
        (losses.Quasi(lambda mu: mu**2, "identity"), [-1, 0]),
        (losses.Quasi(lambda mu: 3 - mu, "identity"), [3, 4]),
        (entropy("identity"), [-1, 0]),
    ],
)
def test_only_rows_outside_the_domain_are_nan(loss, outside):
    y, eta = np.full(3, 0.5), np.array([*outside, loss.link(0.3)])
    for method in (loss.value, loss.gradient, loss.curvature):
        assert_array_equal(np.isnan(method(y, eta)), [True, True, False])


@pytest.mark.parametrize(
    ("loss", "y", "message"),
    [
        (losses.Deviance(), [0, 2, 3], r"y must be in \[0, 1\].*row 20 is 2.*poisson.*gamma"),
        (losses.Exponential(), [0, 2.5, 3], r"row 20 is 2.5.*poisson.*gamma"),
        (losses.Poisson(), [0, -1, 3], r"\[0, inf\).*row 20 is -1"),
        (losses.Gamma(), [1, 0, 3], r"\(0, inf\).*row 20 is 0.*Tweedie"),
        (losses.Tweedie(2.5), [1, 0, 3], r"\(0, inf\)"),
        (losses.Gaussian(), [1, np.nan, 3], "row 20 is nan"),
        (losses.Quasi(lambda mu: mu), [1, -1, 3], r"\[0, inf\).*row 20"),
        (losses.Quasi(lambda mu: mu**2), [1, 0, 3], r"\(0, inf\).*row 20.*infinite"),
        (losses.Quasi(lambda mu: 5 - mu, "identity"), [1, 6, 3], "not negative.*row 20"),
        (boosting(), [1, 2, 0], r"\[0, 1\].*row 20"),
    ],
)
def test_response_out_of_range(loss, y, message):
    with pytest.raises(ValueError, match=message):
        loss.check_response(np.array(y, dtype=float), rows=np.array([10, 20, 30]))


@pytest.mark.parametrize("loss", ["gaussian", "exponential", "poisson", "gamma", losses.Tweedie(1.5)])
def test_starting_intercept_is_exact_with_offsets(loss):
    loss = losses.resolve(loss)
    y, _ = sample(loss)
    weights, offset = np.arange(12) / 66, 1000 + np.linspace(-3, 3, 12)
    eta = loss.starting_intercept(y, weights, offset) + offset
    assert abs(weights @ loss.gradient(y, eta)) < 1e-11


@pytest.mark.parametrize("loss", [losses.Poisson("identity"), losses.Gamma("inverse"), losses.Deviance("log")])
def test_starting_intercept_keeps_wide_offsets_in_the_domain(loss):
    y, offset = np.array([0.2, 0.5, 0.9]), np.array([-50.0, 0, 50])
    assert np.isfinite(loss.value(y, loss.starting_intercept(y, np.full(3, 1 / 3), offset) + offset)).all()


@pytest.mark.parametrize(
    ("loss", "y"),
    [
        (losses.Deviance(), [1] * 10 + [0]),
        (losses.Exponential(), [0] * 10 + [1]),
        (losses.Poisson(), [0] * 10 + [4]),
        (losses.Quasi(lambda mu: mu), [0] * 11),
        (losses.Gaussian("log"), [-2, 1] * 5 + [0]),
    ],
)
def test_no_finite_intercept(loss, y):
    with pytest.raises(ValueError, match="no finite intercept"):
        loss.starting_intercept(np.array(y, dtype=float), np.array([0.1] * 10 + [0]), np.zeros(11))


@pytest.mark.parametrize(
    ("loss", "expected"),
    [
        (losses.Deviance(), [-1, 0, 1]),
        (losses.Deviance(CAUCHIT), [-1, 0, 1]),
        (losses.Deviance("log"), [-1, 0, 0]),
        (boosting(), [-1, 0, 1]),
        (losses.Poisson(), [-1, 0, 0]),
        (losses.Poisson("inverse"), [1, 0, 0]),
        (losses.Poisson("sqrt"), [0, 0, 0]),
        (losses.Gaussian(), [0, 0, 0]),
    ],
)
def test_escape(loss, expected, strict):
    assert_array_equal(loss.escape(np.array([0, 0.5, 1])), expected)


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        (losses.Quasi(lambda mu: -1), "variance must be positive"),
        (losses.Quasi(lambda mu: (mu - 3) ** 2 - 1), "variance must be positive"),
        (losses.Quasi(math.sqrt), "variance must take one NumPy array.*np.vectorize"),
        (losses.Quasi(lambda mu: mu if mu > 1 else 1), "variance must take one NumPy array"),
        (losses.Bregman(np.square, lambda mu: 2 * mu, lambda mu: 2, "log"), "q must be strictly concave"),
        (losses.Bregman(np.log, lambda mu: 1.001 / mu, lambda mu: -(mu**-2), "log"), "dq is not the derivative of q"),
        (losses.Bregman(np.log, np.reciprocal, lambda mu: -1 / mu, "log"), "d2q is not the derivative of dq"),
        (losses.Poisson(losses.Link(np.log, np.exp2, np.exp)), "inverse must undo"),
        (losses.Poisson(losses.Link(np.log, np.exp, np.exp2)), "inverse_derivative is not"),
        (losses.Poisson(losses.Link(special.logit, special.expit, np.exp)), "function must be finite"),
    ],
)
def test_faulty_functions_are_named(loss, message, strict):
    y = np.array([1.0, 5.0, 9.0])
    with pytest.raises(ValueError, match=message):
        loss.check_response(y)
        loss.check_functions(y)


@pytest.mark.parametrize(
    ("loss", "y"),
    [
        (losses.Quasi(lambda mu: 1, "identity"), [-5, 0, 7]),
        (losses.Quasi(lambda mu: 1, "log"), [-5, 0, 7]),
        (losses.Quasi(lambda mu: -mu, "identity"), [-5, -1, 0]),
        (losses.Quasi(lambda mu: mu - 1, "log"), [1, 2, 7]),
        (losses.Quasi(lambda mu: mu * (10 - mu), "identity"), [0, 2, 10]),
        (losses.Quasi(np.square, "identity", mean_range=(-np.inf, 0)), [-5, -2, -1]),
        (losses.Quasi(np.vectorize(math.exp), "identity"), [-5, 0, 7]),
        (losses.Bregman(lambda m: -(m**4), lambda m: -4 * m**3, lambda m: -12 * m**2, "identity"), [-5, 0, 7]),
        (losses.Bregman(lambda m: -(m**2), lambda m: -2 * m, lambda m: -2, "identity"), 1e8 + np.arange(3)),
    ],
)
def test_unusual_ranges_are_accepted(loss, y, strict):
    y = np.array(y, dtype=float)
    loss.check_response(y)
    loss.check_functions(y)
    eta = np.full(3, loss.starting_intercept(y, np.full(3, 1 / 3), np.zeros(3)))
    integrals = [integrate.quad(lambda s, y=a: (y - s) / loss.variance(s), y.mean(), a)[0] for a in y]
    assert_allclose(loss.value(y, eta), integrals, rtol=1e-7, atol=1e-12)


def test_a_function_that_writes_to_its_argument_does_no_harm():
    def variance(mu):
        mu *= mu
        return mu

    y, eta = sample(losses.Gamma())
    assert_allclose(losses.Quasi(variance).gradient(y, eta), losses.Gamma().gradient(y, eta))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: losses.resolve("poison"), "Did you mean 'poisson'"),
        (lambda: losses.resolve("hinge"), "'deviance', 'exponential'"),
        (lambda: losses.resolve("misclassification"), "smooth"),
        (lambda: losses.resolve("tweedie"), "needs a parameter"),
        (lambda: losses.resolve(losses.Tweedie), r"instance.*Tweedie\(power=...\)"),
        (lambda: losses.resolve(None), "loss=None"),
        (lambda: losses.Deviance("probti"), "Did you mean 'probit'"),
        (lambda: losses.Tweedie(0), "power must be.*Gaussian"),
        (lambda: losses.NegativeBinomial(np.nan), "size must be"),
        (lambda: losses.Quasi("mu"), "variance must be a function"),
        (lambda: losses.Quasi(np.exp, mean_range=(1, 0)), "mean_range must be"),
        (lambda: losses.Deviance(CAUCHIT).to_dict(), "cannot be saved"),
        (lambda: losses.from_dict({"name": "cox", "parameters": {}, "link": "log"}), "does not describe a loss"),
    ],
)
def test_bad_arguments(build, message):
    with pytest.raises(ValueError, match=message):
        build()


BUILT_IN = [family(link) for family in FAMILIES[:10] for link in ("log", "probit")]


@pytest.mark.parametrize(
    "loss",
    [*BUILT_IN, losses.Quasi(bernoulli_variance, "logit"), Secant(losses.Link(np.log, np.exp, np.exp))],
    ids=repr,
)
def test_losses_are_values(loss):
    y, eta = sample(loss)
    gradient = loss.gradient(y, eta)
    for twin in (pickle.loads(pickle.dumps(loss)), copy.deepcopy(loss), clone(loss, safe=False)):
        assert twin == loss and hash(twin) == hash(loss)
        assert_array_equal(twin.gradient(y, eta), gradient)
    assert BUILT_IN.count(loss) <= 1
    with pytest.raises(AttributeError, match="immutable"):
        loss.link = "identity"


@pytest.mark.parametrize("loss", BUILT_IN, ids=repr)
def test_built_in_losses_survive_json(loss):
    assert losses.from_dict(json.loads(json.dumps(loss.to_dict()))) == loss


def test_a_saved_custom_loss_can_only_predict():
    class Deviance(losses.Deviance):
        pass

    for loss in (boosting("probit"), Deviance("probit")):
        saved = losses.from_dict(json.loads(json.dumps(loss.to_dict())))
        assert (saved.name, saved.link, saved.is_binary) == (loss.name, loss.link, True)
        assert saved.to_dict() == loss.to_dict()
        for method in (saved.value, saved.gradient, saved.curvature):
            with pytest.raises(ValueError, match="can only predict"):
                method(np.ones(2), np.zeros(2))
