"""Penalties. Pass one as `penalty=`, by name or as an object."""

import copy

from lars_bregman.penalties.base import Penalty
from lars_bregman.penalties.concave import MCP, SCAD
from lars_bregman.penalties.convex import L1, AdaptiveL1

__all__ = ["L1", "MCP", "SCAD", "AdaptiveL1", "Penalty", "resolve"]

_BY_NAME = {kind.name: kind for kind in (L1, AdaptiveL1, SCAD, MCP)}


def resolve(penalty: str | Penalty) -> Penalty:
    """The penalty with this name, or a copy of the one given, so that later changes to it reach no result."""
    if isinstance(penalty, Penalty):
        return copy.deepcopy(penalty)
    if isinstance(penalty, str) and penalty.lower() in _BY_NAME:
        return _BY_NAME[penalty.lower()]()
    raise ValueError(
        f"penalty must be one of {list(_BY_NAME)}, or an object such as penalties.L1(l1_ratio=0.5), got {penalty!r}. "
        'The lasso is "l1".'
    )
