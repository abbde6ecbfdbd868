"""From new rows and coefficients to predictions."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lars_bregman._types import Floats, Indices
from lars_bregman.inputs import Dataset, Labels, Schema, read_held_out, read_offset
from lars_bregman.losses import Loss


@dataclass(frozen=True)
class Predictor:
    """What a model must remember of its training data in order to read new rows. It holds none of them."""

    loss: Loss
    schema: Schema
    labels: Labels | None
    needs_offset: bool

    @classmethod
    def of(cls, data: Dataset, loss: Loss) -> "Predictor":
        return cls(loss, data.schema, data.labels, data.offset is not None)

    def read(self, X: Any, y: Any, columns: Indices, sample_weight: Any = None, offset: Any = None) -> Dataset:
        """New rows with their response, on `columns` alone."""
        rows = {"sample_weight": sample_weight, "offset": offset, "needs_offset": self.needs_offset}
        return read_held_out(X, y, self.schema, self.labels, self.loss, columns=columns, **rows)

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


def class_margins(loss: Loss, eta: Floats) -> Floats:
    """η measured from a mean of 1/2, and positive towards the second class even if the link is decreasing."""
    boundary, beyond = loss.link(np.array([0.5, 0.75]))
    return eta - boundary if beyond > boundary else boundary - eta
