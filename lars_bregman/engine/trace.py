"""Run a whole path: stretch by stretch, on a screened working set."""

from collections.abc import Callable
from typing import NoReturn

import numpy as np

from lars_bregman._types import Floats
from lars_bregman.engine.grid import GridWalk
from lars_bregman.engine.homotopy import Homotopy
from lars_bregman.engine.null import Start
from lars_bregman.engine.problem import Point
from lars_bregman.engine.record import Record, Recorder
from lars_bregman.engine.screening import Screen
from lars_bregman.engine.stopping import PathEnds, Reason
from lars_bregman.engine.sweeps import sweep_grid

LONGEST_STRETCH = 128


@np.errstate(all="ignore")
def trace(null: Start, lambdas: Floats | float, max_features: int, report: Callable[[float], None]) -> Record:
    """Follow the path from the null fit: every knot down to one λ, or just the points of a decreasing array.

    `report` is told the λ of each point as it is reached.
    """
    recorder, lam_max = Recorder(null.working.problem, report), null.point.lam
    recorder.add([null.point], null.working.columns)
    try:
        if lam_max == 0:
            raise PathEnds(Reason.NO_SIGNAL)
        if isinstance(lambdas, np.ndarray):
            start = sweep_grid(null, lambdas, max_features, recorder)
            walk = GridWalk(start.working, lam_max, lambdas, max_features)
            _run(walk, start, Screen(start, lambdas[-1], max_features), recorder)
        else:
            homotopy = Homotopy(null.working, lam_max, lambdas, max_features)
            _run(homotopy, null, Screen(null, lambdas, max_features), recorder)
    except PathEnds as ending:
        return recorder.finish(ending)


def _run(follower: Homotopy | GridWalk, start: Start, screen: Screen, recorder: Recorder) -> NoReturn:
    """Record stretch after stretch, until the path ends."""
    point = start.point
    in_a_jump = False  # one that missed some columns goes on with them, from where it had come to
    while True:
        point, horizon = screen.choose(point, follower.next_lambda(point))
        points, ending = _follow(follower, point._replace(unfinished=in_a_jump), horizon, screen, recorder)
        valid = screen.count_valid(points)
        recorder.add(points[:valid], start.working.columns)
        if ending and valid == len(points):
            raise PathEnds(ending.reason, ending.columns)
        in_a_jump = valid == len(points) - 1 and points[-1].jumped
        point = points[valid] if in_a_jump else points[valid - 1] if valid else point


def _follow(
    follower: Homotopy | GridWalk, point: Point, horizon: float, screen: Screen, recorder: Recorder
) -> tuple[list[Point], PathEnds | None]:
    points: list[Point] = []
    endless = screen.watches_all
    try:
        while not points or endless or (follower.next_lambda(point) > horizon and len(points) < LONGEST_STRETCH):
            points += follower.advance(point, horizon)
            point = points[-1]
            recorder.report(point.lam)
            if point.jumped and not endless:  # every score has moved, so screening must begin anew
                break
    except PathEnds as ending:
        return points, ending.with_traceback(None)
    return points, None
