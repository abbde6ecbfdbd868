"""scikit-learn estimators. They need scikit-learn: install ``lars_bregman[sklearn]``."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from lars_bregman import losses
from lars_bregman._arguments import require_flag, require_number
from lars_bregman._types import Floats
from lars_bregman.inputs import is_out_of_core, read_held_out
from lars_bregman.inputs.columns import as_coded
from lars_bregman.inputs.tables import as_narwhals
from lars_bregman.inputs.vectors import Rows, read_vector, read_weights, shared_index
from lars_bregman.paths import Fit, bregman_lars
from lars_bregman.tuning import tune

__all__ = ["BregmanLarsClassifier", "BregmanLarsClassifierCV", "BregmanLarsRegressor", "BregmanLarsRegressorCV"]

_ROUTED = {"offset": True}


class _Estimator(BaseEstimator):
    """Reads data as scikit-learn expects, and keeps the chosen `Fit` without its rows."""

    # An offset that is dropped on the way gives another model, so metadata routing passes it by default.
    __metadata_request__fit: ClassVar = _ROUTED
    __metadata_request__predict: ClassVar = _ROUTED
    __metadata_request__score: ClassVar = _ROUTED

    loss: Any
    categorical: Any

    def _store(self, arguments: dict[str, Any]) -> None:
        self.__dict__.update({name: value for name, value in arguments.items() if name != "self"})

    def _read_x(self, X: Any, reset: bool) -> Any:
        """Frames keep their factors, and data on disk stays there. The values are checked when they are used."""
        if not (is_out_of_core(X) or (as_narwhals(X, "X") is not None and len(X.shape) == 2)):
            dtype = "numeric" if self.categorical is None else None
            X = check_array(X, accept_sparse=True, dtype=dtype, ensure_all_finite=False, estimator=self, input_name="X")
        return validate_data(self, X, reset=reset, skip_check_array=True)

    def _read_training(self, X: Any, y: Any, **rows: Any) -> tuple[Any, Any]:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        shared_index(X=X, y=y, **rows)
        return self._read_x(X, reset=True), column_or_1d(y, warn=True)

    def _keep(self, fit: Fit, lam: float, y: Any) -> Self:
        """`y` is as the user gave it, with the name that scikit-learn's checks drop."""
        schema = fit.predictor.schema
        schema = replace(schema, response=read_vector(y, "y")[1] or schema.response)
        self.fit_, self.lam_ = replace(fit.without_rows(), predictor=replace(fit.predictor, schema=schema)), lam
        self.coef_, self.intercept_ = fit.coef, fit.intercept
        self.selected_ = np.isin(np.arange(schema.n_inputs), schema.sources[fit.support])
        return self

    def _linear_predictor(self, X: Any, offset: Any) -> Floats:
        check_is_fitted(self)
        X = self._read_x(X, reset=False)
        if isinstance(X, np.ndarray) and not is_out_of_core(X) and self.categorical is None and X.dtype.kind == "f":
            check_array(X, estimator=self, input_name="X")  # scikit-learn refuses NaN even in a column that is unused
        return self.fit_.linear_predictor(X, offset)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "fit_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class _Regressor(RegressorMixin, _Estimator):
    def predict(self, X: Any, offset: Any = None) -> Floats:
        """The mean of y for each row."""
        eta = self._linear_predictor(X, offset)
        return self.fit_.predictor.mean(eta)

    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> float:
        """D²: the share of the loss of the best constant that the model removes. For least squares it is R²."""
        eta, fit = self._linear_predictor(X, offset), self.fit_
        schema, labels, loss = fit.predictor.schema, fit.predictor.labels, fit.loss
        data = read_held_out(
            X, y, schema, labels, loss, sample_weight=sample_weight, needs_offset=False, columns=fit.support[:0]
        )
        left = data.weights @ loss.value(data.y, eta[data.rows])
        if not np.ptp(data.y):
            return float(left == 0)
        constant = loss.link(np.full(len(data.y), data.weights @ data.y))
        return float(1 - left / (data.weights @ loss.value(data.y, constant)))


class _Classifier(ClassifierMixin, _Estimator):
    __metadata_request__decision_function: ClassVar = _ROUTED
    __metadata_request__predict_proba: ClassVar = _ROUTED

    def _read_training(self, X: Any, y: Any, **rows: Any) -> tuple[Any, Any]:
        X, y = super()._read_training(X, y, **rows)
        if not (loss := losses.resolve(self.loss)).is_binary:
            raise ValueError(f'loss={loss!r} does not model a probability. Use loss="logistic" or "exponential".')
        kept = read_weights(rows["sample_weight"], X.shape[0])[1]
        as_coded(Rows(X.shape[0], kept).read(y, "y")).check_complete("y", kept)
        labels = y if kept is None else y[kept]
        check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        if type_of_target(labels, input_name="y") != "binary":
            raise ValueError(
                f"Only binary classification is supported, but y has {len(self.classes_)} classes. "
                "Wrap the estimator in sklearn.multiclass.OneVsRestClassifier."
            )
        return X, y

    def decision_function(self, X: Any, offset: Any = None) -> Floats:
        """The linear predictor, measured from where both classes are equally likely."""
        eta = self._linear_predictor(X, offset)
        boundary, beyond = self.fit_.loss.link(np.array([0.5, 0.75]))
        return np.sign(beyond - boundary) * (eta - boundary)

    def predict_proba(self, X: Any, offset: Any = None) -> Floats:
        """The probability of each of `classes_`."""
        eta = self._linear_predictor(X, offset)
        mean = self.fit_.predictor.mean(eta)
        return np.column_stack([1 - mean, mean])

    def predict(self, X: Any, offset: Any = None) -> NDArray[Any]:
        """The more likely class of each row."""
        is_second = self.decision_function(X, offset) > 0
        return self.classes_[is_second.astype(np.intp)]

    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> float:
        """The accuracy."""
        shared_index(X=X, y=y, sample_weight=sample_weight)
        return accuracy_score(y, self.predict(X, offset), sample_weight=sample_weight)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


class _AtOneLambda(_Estimator):
    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> Self:
        """Fit at `lam`, or at the λ with the least extended BIC."""
        rows = {"sample_weight": sample_weight, "offset": offset}
        data = self._read_training(X, y, **rows)
        options = self.get_params(deep=False) | rows
        if (lam := options.pop("lam")) is None:
            selection = tune(*data, criterion="ebic", **options)
            return self._keep(selection.fit, selection.lam, y)
        require_number(lam, "lam", lambda value: 0 <= value < np.inf, "None or a finite number of at least 0")
        require_flag(relax := options.pop("relax"), "relax")
        fit = bregman_lars(*data, **options | {"lambdas": [lam], "lambda_min_ratio": None}).at(lam)
        return self._keep(fit.refit() if relax else fit, float(lam), y)


class _CrossValidated(_Estimator):
    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None, groups: Any = None) -> Self:
        """Choose λ by cross-validation, and fit all rows with it."""
        rows = {"sample_weight": sample_weight, "offset": offset, "groups": groups}
        selection = tune(*self._read_training(X, y, **rows), **self.get_params(deep=False), **rows)
        self.lambdas_, self.scores_ = selection.lambdas, selection.scores
        self.standard_errors_, self.kappa_ = selection.standard_errors, selection.kappa
        return self._keep(selection.fit, selection.lam, y)


class BregmanLarsRegressor(_AtOneLambda, _Regressor):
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


class BregmanLarsClassifier(_AtOneLambda, _Classifier):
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


class BregmanLarsRegressorCV(_CrossValidated, _Regressor):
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


class BregmanLarsClassifierCV(_CrossValidated, _Classifier):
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
