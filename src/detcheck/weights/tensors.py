"""Reads a weights file: pickled NumPy arrays, a PyTorch file, safetensors, or a TensorFlow checkpoint."""

from __future__ import annotations

import os
import warnings
from collections.abc import Sequence
from pickle import UnpicklingError
from typing import Any, BinaryIO
from zipfile import BadZipFile

import msgspec
from msgspec import Struct

from detcheck.core.errors import Unknown, Unparsable
from detcheck.core.place import Place
from detcheck.core.plan.weights import Container, Shapes
from detcheck.utils.sniff import SNIFFED_BYTES, TAR, ZIP, sniff
from detcheck.utils.text import quote
from detcheck.weights import bundles, pytorch
from detcheck.weights.pickles import Global, InertUnpickler, PickledObject

MAX_INDEX_BYTES = 50_000_000  # of the names and shapes, in a format that stores them apart from the values

_DOWNLOAD_AGAIN = "copy or download the file again"
_ARRAY_CONTAINERS = (Container.ARRAYS, Container.MODEL_ARRAYS)


class _SafetensorsEntry(msgspec.Struct):
    shape: tuple[int, ...] | None = None
    data_offsets: tuple[int, int] = (0, 0)


class WeightsFile(Struct, frozen=True):
    """The content of a weights file, without the values of its tensors."""

    shapes: Shapes
    untrusted: Sequence[str] = ()  # what `torch.load` accepts only if it is told to trust the file
    saved: object = None  # all that a pickle contains; read it with `pickles.value_at`


def read_weights(path: str, container: Container) -> WeightsFile:
    """Read a weights file in the way that `container` names. Raises `Unparsable` if the framework would fail."""
    place = Place(path)
    try:
        with open(path, "rb") as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about invalid escapes in a corrupted pickle
            return _read_file(file, container, place)
    except OSError as error:
        raise Unparsable.from_os(path, error) from None
    except EOFError:
        raise Unparsable(place, "is truncated", "UnpicklingError: pickle data was truncated", _DOWNLOAD_AGAIN) from None
    except BadZipFile:
        raised = "RuntimeError: PytorchStreamReader failed reading zip archive"
        raise Unparsable(place, "is truncated or corrupted", raised, _DOWNLOAD_AGAIN) from None
    except (UnpicklingError, msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise Unparsable(place, "is not a checkpoint", f"UnpicklingError: {error}", _DOWNLOAD_AGAIN) from None


def _read_file(file: BinaryIO, container: Container, place: Place) -> WeightsFile:
    path = place.path
    start = file.read(SNIFFED_BYTES)
    file.seek(0)
    if container is Container.SAFETENSORS and start[8:9] == b"{":
        return WeightsFile(_read_safetensors(file, place))
    if path.lower().endswith((".yaml", ".yml")):
        raise Unparsable(place, "is a config, not a checkpoint", "UnpicklingError", "use the path of the weights file")
    kind = sniff(start)
    if kind is TAR and container in (Container.TORCH, Container.STATE_DICT) and pytorch.is_tar_checkpoint(file):
        reason = f"{path} is in PyTorch's old tar format, which detcheck does not read"
        raise Unknown(reason, step="load it with torch.load, and save it again with torch.save")
    if kind and (kind is not ZIP or container is Container.BUNDLE):  # PyTorch writes zip archives
        raised = bundles.CORRUPTED_ERROR if container is Container.BUNDLE else "UnpicklingError"
        raise Unparsable(place, f"is {kind.name}, not a checkpoint", raised, kind.fix)
    if container is Container.BUNDLE:
        return WeightsFile(bundles.read_index(path, file.read(MAX_INDEX_BYTES)))
    return _read_pickle(file, container, place, is_zip=start.startswith(pytorch.ZIP))


def _read_pickle(file: BinaryIO, container: Container, place: Place, *, is_zip: bool) -> WeightsFile:
    unpickler = InertUnpickler(file)
    saved = None if is_zip else unpickler.load()
    is_torch = is_zip or saved == pytorch.MAGIC
    if is_torch and container in _ARRAY_CONTAINERS:
        kind = "a zip archive, such as PyTorch writes" if is_zip else "a PyTorch file"
        fix = "change its extension to .pth" if container is Container.MODEL_ARRAYS else _DOWNLOAD_AGAIN
        raise Unparsable(place, f"is {kind}, not a pickle of arrays", "UnpicklingError", fix)
    if is_zip:
        unpickler = InertUnpickler(pytorch.pickle_in_archive(file, MAX_INDEX_BYTES))
        saved = unpickler.load()
    elif is_torch:
        saved, end = pytorch.read_legacy_format(file, unpickler)
        _require_size(unpickler.size, end, place, "RuntimeError: unexpected EOF")
    elif container not in _ARRAY_CONTAINERS:
        raised = "RuntimeError: Invalid magic number; corrupt file?"
        raise Unparsable(place, "is a plain pickle, not a PyTorch file", raised, "change its extension to .pkl")

    if container is Container.MODULE:
        if saved_module(saved) is None:
            raised = "TypeError or KeyError, because it finds no model in the file"
            raise Unparsable(place, "contains no whole model", raised, "use a checkpoint that a training run has saved")
        return WeightsFile({}, saved=saved)
    entries = _entries(saved) if container is Container.ARRAYS else _state_dict(saved, container, place)
    shapes = {}
    for name, value in entries.items():
        shape = _shape(value)
        if shape is not None:
            shapes[name] = shape
    untrusted = pytorch.untrusted_content(unpickler) if is_torch else []
    return WeightsFile(shapes, untrusted, saved=saved)


def saved_module(saved: object) -> PickledObject | None:
    """Return the model in a checkpoint of `Container.MODULE`. That with the averaged weights comes first."""
    for key in ("ema", "model"):
        module = _entries(saved).get(key)
        if isinstance(module, PickledObject) and "_modules" in _entries(module.state):
            return module
    return None


def _require_size(size: int, end: int, place: Place, raised: str) -> None:
    if size < end:
        raise Unparsable(place, f"is truncated, at {size:,} of {end:,} bytes", raised, _DOWNLOAD_AGAIN)


def _read_safetensors(file: BinaryIO, place: Place) -> Shapes:
    length = int.from_bytes(file.read(8), "little")
    size = os.fstat(file.fileno()).st_size
    if length > min(MAX_INDEX_BYTES, size - 8):
        raise EOFError
    index = msgspec.json.decode(file.read(length), type=dict[str, msgspec.Raw])
    index.pop("__metadata__", None)
    entries = {name: msgspec.json.decode(raw, type=_SafetensorsEntry) for name, raw in index.items()}
    end = 8 + length + max((entry.data_offsets[1] for entry in entries.values()), default=0)
    _require_size(size, end, place, "SafetensorError: Error while deserializing header")
    return {name: entry.shape for name, entry in entries.items() if entry.shape is not None}


def _state_dict(saved: object, container: Container, place: Place) -> dict[str, Any]:
    """Return the mapping that the framework loads. Raises `Unparsable` if it has anything but tensors."""
    top = _entries(saved)
    if container is Container.STATE_DICT:
        return _entries(top.get("state_dict", saved))
    if place.path.endswith(".pyth"):
        return _entries(top.get("model_state"))
    if container is Container.MODEL_ARRAYS:
        state = top["model"] if {"model", "__author__"} <= top.keys() else top.get("blobs", saved)
        fix = 'save the arrays under the key "model", and add a key "__author__"'
    else:
        state = top.get("model", saved)
        fix = 'save the state dict alone, or under the key "model"'
    if isinstance(state, PickledObject) and "_modules" in _entries(state.state):
        raised = "UnpicklingError: Weights only load failed; before PyTorch 2.6, a TypeError or AttributeError"
        raise Unparsable(place, "contains a whole module, not a state dict", raised, "save model.state_dict()")
    entries = _entries(state)
    for name, value in entries.items():
        is_mapping = isinstance(value, PickledObject) and value.entries is not None
        if (is_mapping or isinstance(value, (int, float, str))) and not name.endswith("_momentum"):
            raised = f"ValueError: Unsupported type found in checkpoint! {name}"
            raise Unparsable(place, f"contains {quote(name)}, where only tensors are allowed", raised, fix)
    return entries


def _entries(value: object) -> dict[str, Any]:
    """Return the items of a pickled mapping. The result is empty for any other value."""
    if isinstance(value, PickledObject) and value.entries:
        return value.entries
    return {}


def _shape(value: object) -> tuple[int, ...] | None:
    """Return the shape of a pickled tensor or NumPy array, or None for any other value."""
    match value:
        case (_, inner) | PickledObject(
            Global(name="_rebuild_parameter" | "_rebuild_parameter_with_state"), (inner, *_)
        ):
            return _shape(inner)  # the pair is a Paddle tensor with its internal name
        case PickledObject(Global(name="_rebuild_from_type_v2" | "_rebuild_from_type"), (rebuild, _, arguments, _)):
            return _shape(PickledObject(rebuild, arguments))
        case (
            PickledObject(state=(_, tuple() as shape, _, _, _))
            | PickledObject(arguments=(_, _, tuple() as shape, _, *_))
        ):
            return shape if all(isinstance(size, int) for size in shape) else None
    return None
