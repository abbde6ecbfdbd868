"""Run a whole path: stretch by stretch, on a screened working set."""

from collections.abc import Callable

import numpy as np

from lars_bregman._types import Floats
from lars_bregman.engine.grid import GridWalk
from lars_bregman.engine.homotopy import Homotopy
from lars_bregman.engine.null import NullFit
from lars_bregman.engine.problem import Point
from lars_bregman.engine.record import Record, Recorder
from lars_bregman.engine.screening import Scores, Screen
from lars_bregman.engine.stopping import PathEnds, Reason

LONGEST_STRETCH = 128


@np.errstate(all="ignore")
def trace(null: NullFit, lambdas: Floats | float, max_features: int, report: Callable[[float], None]) -> Record:
    """Follow the path from the null fit: every knot down to one λ, or just the points of a decreasing array.

    `report` is told the λ of each point as it is reached.
    """
    working, point = null.working, null.point
    recorder = Recorder(working.problem.penalty.zero, working.problem.design.n_columns - 1)
    recorder.add([point], working.columns)
    if point.lam == 0:
        return recorder.finish(PathEnds(Reason.NO_SIGNAL))
    follower = (
        GridWalk(working, point.lam, lambdas, max_features)
        if isinstance(lambdas, np.ndarray)
        else Homotopy(working, point.lam, lambdas, max_features)
    )
    screen = Screen(working, Scores(point.lam, null.scores))
    while True:
        point, horizon = screen.choose(point, follower.next_lambda(point))
        points, ending = _follow(follower, point, horizon, screen.watches_all, report)
        valid = screen.count_valid(points)
        recorder.add(points[:valid], working.columns)
        if ending and valid == len(points):
            return recorder.finish(ending)
        point = points[valid - 1] if valid else point


def _follow(
    follower: Homotopy | GridWalk, point: Point, horizon: float, endless: bool, report: Callable[[float], None]
) -> tuple[list[Point], PathEnds | None]:
    points: list[Point] = []
    try:
        while not points or endless or (follower.next_lambda(point) > horizon and len(points) < LONGEST_STRETCH):
            points += follower.advance(point, horizon)
            point = points[-1]
            report(point.lam)
            if point.jumped and not endless:  # every score has moved, so screening must begin anew
                break
    except PathEnds as ending:
        return points, ending.with_traceback(None)
    return points, None
