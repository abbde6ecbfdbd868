"""From a curve of costs to a choice of λ."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lars_bregman._types import Floats, Indices
from lars_bregman.engine.stopping import Reason
from lars_bregman.paths.reporting import warn
from lars_bregman.tuning.models import NO_REFIT, is_separation

TIE = 1e-12  # costs that differ by less than this share are equal
LEVEL = 2e-3  # a curve has levelled off if halving λ gains less than this share of what all the rest has gained


@dataclass(frozen=True, eq=False)
class Profile:
    """Costs and their standard errors at decreasing values of λ."""

    lambdas: Floats
    costs: Floats
    errors: Floats

    def __getitem__(self, rows: slice | Indices) -> "Profile":
        return Profile(self.lambdas[rows], self.costs[rows], self.errors[rows])

    @property
    def least(self) -> float:
        return float(np.fmin.reduce(self.costs, initial=np.inf))

    @property
    def has_turned(self) -> bool:
        """Whether the last cost is above the least."""
        return len(self.costs) > 0 and not self.costs[-1] <= self.least + TIE * abs(self.least)

    def best(self, sizes: Indices) -> int:
        """The position of the least cost. Ties go to the sparser model, and then to the larger λ."""
        if not np.isfinite(self.least):
            raise ValueError(
                "criterion has no finite value at any λ. AUC needs both classes among the held-out rows (in at least "
                "one fold), and a loss needs predicted means inside its range. Use fewer folds or another criterion."
            )
        tied = np.flatnonzero(self.costs <= self.least + TIE * abs(self.least))
        return int(tied[sizes[tied].argmin()])

    def within_one_error(self, best: int) -> int:
        """The position of the largest λ whose cost is within one standard error of that at `best`."""
        limit = self.costs[best] + np.nan_to_num(self.errors[best]) + TIE * abs(self.costs[best])
        return int((self.costs <= limit).argmax())

    def is_still_falling(self, is_binary: bool) -> bool:
        """Whether the last halving of λ gained enough to suggest that a smaller λ would do better."""
        costs, last = self.costs, self.lambdas[-1]
        if last == 0 or not np.isfinite(costs[[0, -1]]).all():
            return False
        gained = abs(costs[0] - costs[-1])
        # On separated classes the cost falls to 0 in proportion to λ for ever, while no prediction changes much.
        scale = gained if is_binary else min(gained, abs(costs[-1]))
        before = np.interp(2 * last, self.lambdas[::-1], costs[::-1])
        return bool(before - costs[-1] > LEVEL * scale + TIE * abs(costs[-1]))


def check_rule(rule: Any) -> None:
    if not isinstance(rule, str) or rule not in ("min", "1se"):
        raise ValueError(
            f'rule must be "min", or "1se" for the largest λ within one standard error of the best, got {rule!r}.'
        )


def warn_of_edge(profile: Profile, best: int, lam_max: float, is_binary: bool, reason: str) -> None:
    """Warn if a better λ may lie beyond those that were scored, which end for this reason."""
    lam, count, why_last = profile.lambdas[best], len(profile.lambdas), explain_end(reason)
    if count > 1 and best == count - 1 and profile.is_still_falling(is_binary):
        warn(f"The best λ, {lam:.4g}, is the smallest that was scored, and the score is still improving: {why_last}.")
    elif is_separation(reason) and not profile.has_turned:
        remedy = "relax=False" if reason == NO_REFIT else 'penalty="l1" or "adaptive"'
        finding = (
            "No penalized column was selected"
            if profile.lambdas[-1] >= lam_max
            else "The score had not begun to worsen"
        )
        warn(f"{finding} by λ = {profile.lambdas[-1]:.4g}, and {why_last}. {remedy} can go further.")
    elif count > 1 and best == 0 and lam < lam_max and profile.costs[1] > profile.costs[0]:
        warn(f"The best λ, {lam:.4g}, is the largest of lambdas. Add values up to λ_max = {lam_max:.4g}.")


def explain_end(reason: str) -> str:
    """Turn a path's stop reason into the end of a warning."""
    if reason == Reason.COMPLETE.value:
        return "to go further, lower lambda_min_ratio or extend lambdas"
    return f"a path ended there ({reason})"


def surface(kappas: Floats, profiles: list[Profile], sign: float) -> dict[str, Any]:
    """The fields of a `Selection` that describe the search over κ."""
    lambdas, scores = np.full((2, len(kappas), max(len(profile.lambdas) for profile in profiles)), np.nan)
    for row, profile in enumerate(profiles):
        lambdas[row, : len(profile.lambdas)] = profile.lambdas
        scores[row, : len(profile.lambdas)] = sign * profile.costs
    return {"kappas": kappas, "surface_lambdas": lambdas, "surface_scores": scores}
