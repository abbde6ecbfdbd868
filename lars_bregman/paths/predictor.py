"""From new rows and coefficients to predictions."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lars_bregman._types import Floats, Indices
from lars_bregman.inputs import Labels, Schema, read_offset
from lars_bregman.losses import Loss


@dataclass(frozen=True)
class Predictor:
    """What a model must remember of its training data in order to read new rows. It holds none of them."""

    loss: Loss
    schema: Schema
    labels: Labels | None
    needs_offset: bool

    def linear(self, X: Any, offset: Any, columns: Indices, coefficients: Floats, intercept: float | Floats) -> Floats:
        """η for one vector of coefficients on `columns`, or one column of η for each column of a matrix of them."""
        encoded = self.schema.encode(X, columns)
        offset = read_offset(offset, X, encoded.shape[0], self.needs_offset)
        eta = np.asarray(encoded @ coefficients) + intercept
        if offset is not None:
            eta += offset if eta.ndim == 1 else offset[:, None]
        return eta

    def mean(self, eta: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return self.loss.link.inverse(eta)

    @property
    def target(self) -> str:
        """What the mean is, such as E(visits) or P(y = "control")."""
        response = self.schema.response
        return f"E({response})" if self.labels is None else self.labels.event(response)
