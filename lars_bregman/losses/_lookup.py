"""Losses from their names and from saved descriptions."""

import inspect
from collections.abc import Callable
from typing import Any, NoReturn

from lars_bregman._types import Floats
from lars_bregman.losses.base import Loss
from lars_bregman.losses.binary import Deviance, Exponential
from lars_bregman.losses.gaussian import Gaussian, Quadratic
from lars_bregman.losses.links import unknown_name
from lars_bregman.losses.negative_binomial import NegativeBinomial
from lars_bregman.losses.tweedie import Gamma, Poisson, Tweedie

_BY_NAME: dict[str, Loss] = {
    "gaussian": Gaussian(),
    "quadratic": Quadratic(),
    **dict.fromkeys(["deviance", "logistic", "binomial"], Deviance()),
    "exponential": Exponential(),
    **dict.fromkeys(["poisson", "quasipoisson"], Poisson()),
    "gamma": Gamma(),
}
_WITH_PARAMETERS: dict[str, Callable[..., Loss]] = {"tweedie": Tweedie, "negative_binomial": NegativeBinomial}
_NEEDING_A_PARAMETER = {
    "tweed": "losses.Tweedie(1.5)",
    **dict.fromkeys(["neg", "nb"], "losses.NegativeBinomial(size=2)"),
}
_OBJECTS = "a loss object such as losses.Tweedie(1.5), losses.NegativeBinomial(size=2) or losses.Quasi(variance)"


def resolve(loss: str | Loss) -> Loss:
    """The loss that a `loss=` argument stands for.

    Parameters
    ----------
    loss : str or Loss

    Returns
    -------
    Loss

    Examples
    --------
    >>> from lars_bregman import losses
    >>> losses.resolve("logistic")
    Deviance(link='logit')
    """
    if isinstance(loss, Loss):
        return loss
    if isinstance(loss, type) and issubclass(loss, Loss):
        parameters = inspect.signature(loss).parameters.values()
        required = ", ".join(f"{p.name}=..." for p in parameters if p.default is p.empty and p.kind != p.VAR_KEYWORD)
        raise ValueError(f"loss must be an instance, not the class itself: write {loss.__name__}({required}).")
    if isinstance(loss, str):
        if loss in _BY_NAME:
            return _BY_NAME[loss]
        if loss in ("misclassification", "hinge"):
            raise ValueError(
                f"loss={loss!r} has no curvature, so it cannot be fitted. Fit one of the smooth losses 'deviance', "
                "'exponential' or 'quadratic', and choose lambda with criterion='misclassification'."
            )
        for start, example in _NEEDING_A_PARAMETER.items():
            if loss.lower().startswith(start):
                raise ValueError(f"loss={loss!r} needs a parameter: pass a loss object such as {example}.")
    raise unknown_name("loss", loss, _BY_NAME, _OBJECTS)


def from_dict(description: dict[str, Any]) -> Loss:
    """Rebuild a loss from `Loss.to_dict`.

    Parameters
    ----------
    description : dict

    Returns
    -------
    Loss
        A loss that was Python code comes back with only `name`, `link` and `is_binary`, which is enough to predict.

    Examples
    --------
    >>> from lars_bregman import losses
    >>> losses.from_dict(losses.Tweedie(1.5).to_dict())
    Tweedie(power=1.5, link='log')
    """
    try:
        name, parameters, link = description["name"], description["parameters"], description["link"]
        if parameters is None:
            return SavedLoss(link, saved_name=str(name), binary=bool(description["is_binary"]))
        build = _WITH_PARAMETERS[name] if name in _WITH_PARAMETERS else type(_BY_NAME[name])
        return build(link=link, **parameters)
    except (KeyError, TypeError) as error:
        raise ValueError(
            f"{description!r} does not describe a loss. It is damaged, or was saved by a later version of lars_bregman."
        ) from error


class SavedLoss(Loss):
    """What a saved model keeps of a loss that was Python code."""

    saved_name: str
    binary: bool

    @property
    def name(self) -> str:
        return self.saved_name

    @property
    def is_binary(self) -> bool:
        return self.binary

    def variance(self, mu: Floats) -> NoReturn:
        raise ValueError(
            f"The loss {self.name!r} was Python code, which a saved model does not hold, so this model can only "
            "predict. For anything else, fit it again with the original loss."
        )
