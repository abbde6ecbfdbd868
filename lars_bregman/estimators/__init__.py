"""scikit-learn estimators. They need scikit-learn: install ``lars_bregman[sklearn]``."""

from typing import Any

from lars_bregman.estimators._base import AtOneLambda, Classifier, CrossValidated, Regressor

__all__ = ["BregmanLarsClassifier", "BregmanLarsClassifierCV", "BregmanLarsRegressor", "BregmanLarsRegressorCV"]


class BregmanLarsRegressor(AtOneLambda, Regressor):
    """Penalized regression at one λ.

    Parameters
    ----------
    lam : float, optional
        By default, the λ with the least extended BIC.
    relax : bool, default False
        Whether to refit the support without a penalty.
    loss, penalty, unpenalized, categorical, fit_intercept, standardize, lambda_min_ratio, max_features, tol, progress
        As for `bregman_lars`.

    Attributes
    ----------
    coef_ : ndarray
        One entry for each of ``fit_.feature_names``.
    intercept_, lam_ : float
    selected_ : ndarray of bool
        Whether the model uses each column of X.
    fit_ : Fit
        It holds no training rows.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from lars_bregman.estimators import BregmanLarsRegressor
    >>> BregmanLarsRegressor(lam=20).fit(*load_diabetes(return_X_y=True)).selected_.nonzero()[0]
    array([2, 3, 8])
    """

    def __init__(
        self,
        loss: Any = "gaussian",
        penalty: Any = "l1",
        *,
        lam: float | None = None,
        relax: bool = False,
        unpenalized: Any = None,
        categorical: Any = None,
        fit_intercept: bool = True,
        standardize: bool = True,
        lambda_min_ratio: float | None = None,
        max_features: int | None = None,
        tol: float = 1e-7,
        progress: bool | None = None,
    ) -> None:
        self._store(locals())


class BregmanLarsClassifier(AtOneLambda, Classifier):
    """Penalized classification of two classes at one λ.

    It has the parameters and attributes of `BregmanLarsRegressor`, and `classes_`.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from lars_bregman.estimators import BregmanLarsClassifier
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> BregmanLarsClassifier(lam=0.2).fit(X, y).predict(X[17:22])
    array([0, 0, 1, 1, 1])
    """

    def __init__(
        self,
        loss: Any = "logistic",
        penalty: Any = "l1",
        *,
        lam: float | None = None,
        relax: bool = False,
        unpenalized: Any = None,
        categorical: Any = None,
        fit_intercept: bool = True,
        standardize: bool = True,
        lambda_min_ratio: float | None = None,
        max_features: int | None = None,
        tol: float = 1e-7,
        progress: bool | None = None,
    ) -> None:
        self._store(locals())


class BregmanLarsRegressorCV(CrossValidated, Regressor):
    """Penalized regression with λ chosen by cross-validation.

    It has the parameters of `tune`, and the attributes of `BregmanLarsRegressor` with those below.

    Attributes
    ----------
    lambdas_, scores_, standard_errors_ : ndarray
        The tuning curve.
    kappa_ : float or None
        The κ behind adaptive weights.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from lars_bregman.estimators import BregmanLarsRegressorCV
    >>> BregmanLarsRegressorCV(rule="1se").fit(*load_diabetes(return_X_y=True)).selected_.nonzero()[0]
    array([2, 3, 6, 8])
    """

    def __init__(
        self,
        loss: Any = "gaussian",
        penalty: Any = "l1",
        *,
        cv: Any = 10,
        criterion: Any = "loss",
        rule: str = "min",
        relax: bool = False,
        kappas: Any = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
        unpenalized: Any = None,
        categorical: Any = None,
        fit_intercept: bool = True,
        standardize: bool = True,
        lambdas: Any = None,
        lambda_min_ratio: float | None = None,
        max_features: int | None = None,
        tol: float = 1e-7,
        progress: bool | None = None,
    ) -> None:
        self._store(locals())


class BregmanLarsClassifierCV(CrossValidated, Classifier):
    """Penalized classification of two classes with λ chosen by stratified cross-validation.

    It has the parameters and attributes of `BregmanLarsRegressorCV`, and `classes_`.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from lars_bregman.estimators import BregmanLarsClassifierCV
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> round(BregmanLarsClassifierCV().fit(X, y).score(X, y), 2)
    0.99
    """

    def __init__(
        self,
        loss: Any = "logistic",
        penalty: Any = "l1",
        *,
        cv: Any = 10,
        criterion: Any = "loss",
        rule: str = "min",
        relax: bool = False,
        kappas: Any = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
        unpenalized: Any = None,
        categorical: Any = None,
        fit_intercept: bool = True,
        standardize: bool = True,
        lambdas: Any = None,
        lambda_min_ratio: float | None = None,
        max_features: int | None = None,
        tol: float = 1e-7,
        progress: bool | None = None,
    ) -> None:
        self._store(locals())
