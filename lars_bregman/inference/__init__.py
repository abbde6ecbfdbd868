"""Standard errors, tests and intervals that need only the mean to be right."""

from lars_bregman.inference.api import infer
from lars_bregman.inference.fixed_support import Sandwich, sandwich
from lars_bregman.inference.hypotheses import HypothesisTest
from lars_bregman.inference.results import Inference

__all__ = ["HypothesisTest", "Inference", "Sandwich", "infer", "sandwich"]
