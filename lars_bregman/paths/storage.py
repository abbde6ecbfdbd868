"""The JSON file that holds one fit. docs/saving.md describes the format."""

import json
import math
import os
import pathlib
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from lars_bregman import losses
from lars_bregman.inputs import Labels, Schema
from lars_bregman.inputs.schema import UNNAMED_RESPONSE
from lars_bregman.paths.fit import Fit
from lars_bregman.paths.predictor import Predictor

FORMAT = "lars_bregman.Fit"
VERSION = 1


def save(fit: Fit, file: str | os.PathLike[str]) -> None:
    """Write a fit, without its training rows. A file that exists is replaced only by a complete new one."""
    described = _describe(fit).items()
    entries = (f'  "{key}": {json.dumps(value, allow_nan=False, ensure_ascii=False)}' for key, value in described)
    text = "{\n" + ",\n".join(entries) + "\n}\n"
    # A lone surrogate in a name has no UTF-8, and its backslash form is the escape that JSON has for it.
    _replace(_as_path(file), text.encode(errors="backslashreplace"))


def load(file: str | os.PathLike[str]) -> Fit:
    """Read a fit that `save` wrote. Nothing in the file is ever run as code."""
    content, name = _as_path(file).read_bytes(), repr(os.fspath(file))
    try:
        return _rebuild(_parse(content, name))
    except _Damaged as cause:
        raise ValueError(
            f"file {name} is a damaged model: {cause}. Restore it from a copy, or fit and save the model again."
        ) from None


class _Damaged(Exception):
    """What is wrong with a file that claims to hold a fit."""


def _describe(fit: Fit) -> dict[str, Any]:
    predictor, name = fit.predictor, fit.predictor.schema.response
    labels = None if predictor.labels is None else {"values": list(predictor.labels.values), "name": name}
    return {
        "format": FORMAT,
        "version": VERSION,
        "loss": predictor.loss.to_dict(),
        "labels": labels,
        **({} if labels or name == UNNAMED_RESPONSE else {"response": name}),
        "needs_offset": bool(predictor.needs_offset),
        "fit_intercept": bool(fit.fit_intercept),
        "penalty": fit.penalty,
        "lam": None if fit.lam == math.inf else float(fit.lam),
        "intercept": float(fit.intercept),
        "support": fit.support.tolist(),
        "values": fit.values.tolist(),
        "penalty_curvature": fit.penalty_curvature.tolist(),
        "schema": predictor.schema.to_dict(),
    }


def _as_path(file: Any) -> pathlib.Path:
    if not isinstance(file, str | os.PathLike):
        raise ValueError(f'file must be a file name or path, such as "model.json", got {file!r}.')
    return pathlib.Path(file)


def _replace(file: pathlib.Path, content: bytes) -> None:
    """Write beside the target and rename, which either happens whole or not at all."""
    target = file.resolve()  # so that a symbolic link stays one
    if target.exists() and not target.is_file():
        raise ValueError(f'file {str(file)!r} is a folder or a device. Give a file name, such as "model.json".')
    draft = target.with_name(f".{os.urandom(8).hex()}.part")
    try:
        with draft.open("xb") as stream:
            if target.exists():
                shutil.copymode(target, draft)
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(file)) from None  # the user's name, not the draft's
    finally:
        if draft.exists():
            draft.unlink()


def _parse(content: bytes, name: str) -> dict[str, Any]:
    try:
        stored = json.loads(content)
    except (ValueError, RecursionError) as error:
        if f'"{FORMAT}"'.encode() in content:
            raise _Damaged(f"it is cut short or is not valid JSON ({error})") from None
        stored = None
    if not isinstance(stored, dict) or stored.get("format") != FORMAT:
        cause = "is not a model written by Fit.save" if content else "is empty"
        remedy = "It looks like a pickle: use pickle.load." if content[:1] == b"\x80" else "Check the file name."
        raise ValueError(f"file {name} {cause}. {remedy}")
    version = _entry(stored, "version", lambda value: _is_index(value) and value >= 1)
    if version > VERSION:
        raise ValueError(
            f"file {name} has format version {version}, but this lars_bregman reads versions up to {VERSION}. "
            "Upgrade lars_bregman."
        )
    return stored


def _rebuild(stored: dict[str, Any]) -> Fit:
    loss = _part(stored, "loss", losses.from_dict, lambda loss: loss.is_binary == stored["loss"]["is_binary"])
    schema = _part(stored, "schema", Schema.from_dict, _is_consistent)
    if loss.is_binary:
        described = _entry(stored, "labels", _are_two_labels)
        labels, response = Labels(tuple(described["values"])), described["name"]
    else:
        labels = _entry(stored, "labels", lambda value: value is None)
        response = _entry({"response": UNNAMED_RESPONSE} | stored, "response", lambda value: isinstance(value, str))
    schema = replace(schema, response=response)
    support = _entry(stored, "support", lambda value: _are_increasing_indices(value, schema.n_features))

    def one_for_each(values: Any) -> bool:
        return isinstance(values, list) and len(values) == len(support) and all(map(_is_finite, values))

    lam = _entry(stored, "lam", lambda value: value is None or (_is_finite(value) and value >= 0))
    return Fit(
        lam=math.inf if lam is None else float(lam),
        intercept=float(_entry(stored, "intercept", _is_finite)),
        support=np.array(support, dtype=np.intp),
        values=np.array(_entry(stored, "values", one_for_each), dtype=float),
        predictor=Predictor(loss, schema, labels, _entry(stored, "needs_offset", _is_flag)),
        fit_intercept=_entry(stored, "fit_intercept", _is_flag),
        penalty=_entry(stored, "penalty", lambda value: value is None or isinstance(value, str)),
        penalty_curvature=np.array(_entry(stored, "penalty_curvature", one_for_each), dtype=float),
    )


def _entry(stored: dict[str, Any], key: str, is_valid: Callable[[Any], bool]) -> Any:
    return _part(stored, key, lambda value: value, is_valid)


def _part(stored: dict[str, Any], key: str, build: Callable[[Any], Any], is_valid: Callable[[Any], bool]) -> Any:
    if key not in stored:
        raise _Damaged(f'"{key}" is missing')
    with suppress(KeyError, TypeError, ValueError, OverflowError):
        if is_valid(part := build(stored[key])):
            return part
    raise _Damaged(f'"{key}" is not valid, or does not agree with the other entries')


def _is_flag(value: Any) -> bool:
    return isinstance(value, bool)


def _is_index(value: Any) -> bool:
    return type(value) is int and value >= 0


def _is_finite(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value)


def _are_increasing_indices(values: Any, end: int) -> bool:
    return isinstance(values, list) and all(map(_is_index, values)) and all(a < b for a, b in pairwise([*values, end]))


def _are_levels(values: tuple[Any, ...]) -> bool:
    return all(isinstance(value, str | int) or _is_finite(value) for value in values) and len({*values}) == len(values)


def _are_two_labels(labels: dict[str, Any]) -> bool:
    values = tuple(labels["values"])
    return len(values) == 2 and _are_levels(values) and isinstance(labels["name"], str)


def _is_consistent(schema: Schema) -> bool:
    names, count = schema.names, schema.n_inputs
    if not _is_index(count) or not _are_increasing_indices([factor.position for factor in schema.factors], count):
        return False
    if names is not None and not (len(names) == len({*names}) == count and all(type(name) is str for name in names)):
        return False
    added = 0
    for factor in schema.factors:
        placed = _is_index(factor.start) and factor.start == factor.position + added
        named = factor.name == schema.input_name(factor.position)
        if not (placed and named and _are_levels(factor.levels) and factor.base in factor.levels):
            return False
        added += len(factor.levels) - 2
    return True
