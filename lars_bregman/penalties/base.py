"""What every penalty has in common."""

from abc import ABC, abstractmethod
from dataclasses import fields, replace
from typing import Any, ClassVar, Self

from lars_bregman.penalties.pieces import Stretch


class Penalty(ABC):
    """A penalty whose slope is linear on stretches. Subclasses are dataclasses of their parameters."""

    __dataclass_fields__: ClassVar[dict[str, Any]]
    name: ClassVar[str]
    weights: Any = None
    lower: Any = None
    upper: Any = None
    steps: int | None = None

    @property
    @abstractmethod
    def shape(self) -> tuple[Stretch, ...]:
        """The slope for positive coefficients, from 0 outwards."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters by name, which lets scikit-learn search over them."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **parameters: Any) -> Self:
        """Change parameters in place, after checking them."""
        if unknown := parameters.keys() - self.get_params().keys():
            raise ValueError(f"{type(self).__name__} has no parameter {min(unknown)!r}: use {list(self.get_params())}.")
        vars(self).update(vars(replace(self, **parameters)))
        return self
