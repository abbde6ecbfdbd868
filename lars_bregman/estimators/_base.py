"""What the estimators share: reading data, fitting, predicting and scoring as scikit-learn expects."""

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
from lars_bregman.inputs import is_out_of_core
from lars_bregman.inputs.columns import as_coded
from lars_bregman.inputs.tables import as_narwhals
from lars_bregman.inputs.vectors import Rows, read_vector, read_weights, shared_index
from lars_bregman.paths import Fit, bregman_lars
from lars_bregman.paths.predictor import class_margins
from lars_bregman.tuning import tune

_ROUTED = {"offset": True}


class Estimator(BaseEstimator):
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


class Regressor(RegressorMixin, Estimator):
    def predict(self, X: Any, offset: Any = None) -> Floats:
        """The mean of y for each row."""
        eta = self._linear_predictor(X, offset)
        return self.fit_.predictor.mean(eta)

    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> float:
        """D²: the share of the loss of the best constant that the model removes. For least squares it is R²."""
        eta, fit = self._linear_predictor(X, offset), self.fit_
        loss, data = fit.loss, fit.predictor.read(X, y, fit.support[:0], sample_weight, offset)
        left = data.weights @ loss.value(data.y, eta[data.rows])
        if not np.ptp(data.y):
            return float(left == 0)
        constant = loss.link(np.full(len(data.y), data.weights @ data.y))
        return float(1 - left / (data.weights @ loss.value(data.y, constant)))


class Classifier(ClassifierMixin, Estimator):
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
        return class_margins(self.fit_.loss, eta)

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


class AtOneLambda(Estimator):
    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> Self:
        """Fit at `lam`, or at the λ with the least extended BIC."""
        rows = {"sample_weight": sample_weight, "offset": offset}
        X, response = self._read_training(X, y, **rows)
        options = self.get_params(deep=False) | rows
        if (lam := options.pop("lam")) is None:
            selection = tune(X, response, criterion="ebic", **options)
            return self._keep(selection.fit, selection.lam, y)
        require_number(lam, "lam", lambda value: 0 <= value < np.inf, "None or a finite number of at least 0")
        require_flag(relax := options.pop("relax"), "relax")
        fit = bregman_lars(X, response, **options | {"lambdas": [lam], "lambda_min_ratio": None}).at(lam)
        return self._keep(fit.refit() if relax else fit, float(lam), y)


class CrossValidated(Estimator):
    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None, groups: Any = None) -> Self:
        """Choose λ by cross-validation, and fit all rows with it."""
        rows = {"sample_weight": sample_weight, "offset": offset, "groups": groups}
        X, response = self._read_training(X, y, **rows)
        selection = tune(X, response, **self.get_params(deep=False), **rows)
        self.lambdas_, self.scores_ = selection.lambdas, selection.scores
        self.standard_errors_, self.kappa_ = selection.standard_errors, selection.kappa
        return self._keep(selection.fit, selection.lam, y)
