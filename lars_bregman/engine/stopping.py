"""Why a path ends."""

from collections.abc import Iterable
from enum import Enum


class Reason(Enum):
    COMPLETE = "reached the last λ"
    NO_SIGNAL = "no penalized column is related to y, so the null fit holds for every λ"
    MAX_FEATURES = "reached max_features"
    SEPARATED = "the data are separated, so the coefficients grow without bound as λ falls to 0"
    DIVERGED = "the fit diverges, because columns that are not penalized there separate the data"
    DOMAIN = "the fitted means reach the edge of the link's domain"
    STALLED = "the tolerance cannot be met at a smaller λ; raise tol, or drop nearly collinear columns"


class PathEnds(Exception):
    """No further point exists. `columns` are those to blame, the most important first."""

    def __init__(self, reason: Reason, columns: Iterable[int] = ()) -> None:
        super().__init__(reason)
        self.reason = reason
        self.columns = tuple(int(column) for column in columns)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return PathEnds, (self.reason, self.columns)
