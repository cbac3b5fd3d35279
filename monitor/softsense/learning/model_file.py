"""Model files: versioned JSON, with nothing executable in it."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from softsense.errors import SoftsenseError
from softsense.learning.learner import Learner
from softsense.learning.model import Fit, Model
from softsense.learning.uncertainty import Envelope, Spread

FORMAT = "softsense model"
VERSION = 1


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        kind = "O" if value.dtype.kind in "OU" else value.dtype.name
        return {"array": value.ravel().tolist(), "dtype": kind, "shape": value.shape}
    if isinstance(value, np.generic):
        return value.item()
    raise TypeError(f"{type(value).__name__} is neither plain data nor an array")


def _revive(entry: dict[str, Any]) -> Any:
    if entry.keys() == {"array", "dtype", "shape"}:
        return np.array(entry["array"], dtype=entry["dtype"]).reshape(entry["shape"])
    return entry


def _checksum(fits: Any) -> str:
    return hashlib.sha256(json.dumps(fits, default=_plain).encode()).hexdigest()


def write_model(model: Model, path: Path) -> None:
    """Replace the file in one step, so that a running agent never reads half of it."""
    fits = [
        {
            "variant": fit.variant,
            "features": fit.features,
            "targets": fit.targets,
            "learner": fit.learner,
            "envelope": asdict(fit.envelope),
            "spread": fit.spread and asdict(fit.spread),
            "sharpness": fit.sharpness,
            **({} if fit.probe_sharpness is None else {"probe_sharpness": fit.probe_sharpness}),
            "state": getattr(fit.estimator, "compact_state", fit.estimator.state)(),
        }
        for fit in model.fits
    ]
    head = {"format": FORMAT, "version": VERSION, **model.record, "checksum": _checksum(fits)}
    # The record is indented for people to read; the fitted numbers take a line a fit.
    lines = ",\n".join(f"  {json.dumps(fit, default=_plain)}" for fit in fits)
    text = json.dumps(head, indent=1, ensure_ascii=False, default=_plain).removesuffix("\n}")
    draft = path.with_name(f".{path.name}.part")
    draft.write_text(f'{text},\n "fits": [\n{lines}\n ]\n}}\n', encoding="utf-8")
    draft.replace(path)


def read_document(path: Path) -> dict[str, Any]:
    """The file's content, parsed once for as long as the file stays the same. Do not change it."""
    try:
        status = path.stat()
        return _parse(path, status.st_mtime_ns, status.st_size, status.st_ino)
    except OSError as error:
        raise SoftsenseError(
            f"The model file {path} cannot be read: {error.strerror}. `softsense train` writes one."
        ) from error


@lru_cache(maxsize=32)
def _parse(path: Path, *_stamp: int) -> dict[str, Any]:
    try:
        document = json.loads(path.read_bytes(), object_hook=_revive)
    except (ValueError, TypeError, RecursionError) as error:
        raise _damaged(path, "it is not whole, valid JSON") from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise SoftsenseError(f"{path} is not a softsense model file. `softsense train` writes one.")
    if document.get("version") != VERSION:
        raise SoftsenseError(
            f"The model file {path} has format version {document.get('version')}, from a newer softsense; "
            f"this one reads version {VERSION}. Upgrade softsense, or train the model again."
        )
    if _checksum(document.get("fits")) != document.get("checksum"):
        raise _damaged(path, "its numbers do not match its checksum")
    if not (isinstance(document.get("settings"), dict) and isinstance(document.get("plugin"), str)):
        raise _damaged(path, "it does not record its plugin and settings")
    return document


def _damaged(path: Path, how: str) -> SoftsenseError:
    return SoftsenseError(f"The model file {path} is damaged: {how}. Restore it, or train the model again.")


def read_model(path: Path, learners: Mapping[str, Learner]) -> Model:
    document = read_document(path)
    fits = []
    for entry in document["fits"]:
        if entry["learner"] not in learners:
            raise SoftsenseError(
                f"The model file {path} needs the learner {entry['learner']!r}, which is not installed. "
                f"Install it, or train the model again with one of: {', '.join(learners)}."
            )
        try:
            estimator = learners[entry["learner"]].load().from_state(entry["state"])
        except (KeyError, TypeError, ValueError) as error:
            raise _damaged(path, f"{entry['learner']} cannot take its state ({error})") from error
        fits.append(
            Fit(
                entry["variant"],
                tuple(entry["features"]),
                tuple(entry["targets"]),
                entry["learner"],
                estimator,
                Envelope(**entry["envelope"]),
                entry["spread"] and Spread(**entry["spread"]),
                entry["sharpness"],
                entry.get("probe_sharpness"),
            )
        )
    record = {key: document[key] for key in document if key not in ("format", "version", "checksum", "fits")}
    return Model(tuple(fits), record, document["checksum"])
