"""The one reading of `random_state`."""

import numbers
from typing import Any

import numpy as np

from lars_bregman._arguments import require_number


def read_generator(random_state: Any) -> np.random.Generator:
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    if not (random_state is None or isinstance(random_state, np.random.Generator)):
        require_number(
            random_state,
            "random_state",
            lambda seed: isinstance(seed, numbers.Integral) and int(seed) >= 0,
            "an integer of at least 0, a numpy.random.Generator or None",
        )
    return np.random.default_rng(random_state)
