"""The tensors of a checkpoint: pickled NumPy arrays, either of PyTorch's two layouts, safetensors, or TensorFlow's."""

from __future__ import annotations

import io
import os
import zipfile
from pickle import UnpicklingError
from typing import Any, BinaryIO

import msgspec

from detcheck.config.binary import failed_download
from detcheck.findings import Place, Unparsable
from detcheck.plan import Container, Shapes
from detcheck.weights import bundles
from detcheck.weights.pickles import Call, load_inert

MAX_INDEX_BYTES = 50_000_000  # of the names and shapes, where a format keeps them apart from the values

_ZIP = b"PK\x03\x04"
_TORCH_MAGIC = 0x1950A86A20F9469CFC6C
_AGAIN = "copy or download the file again"


class _Entry(msgspec.Struct):
    shape: tuple[int, ...] | None = None


def read_shapes(path: str, container: Container) -> Shapes:
    place = Place(path)
    try:
        with open(path, "rb") as file:
            start = file.read(16)
            file.seek(0)
            if container is Container.SAFETENSORS and start[8:9] == b"{":
                return _safetensors(file)
            if path.endswith((".yaml", ".yml")):
                raise Unparsable(place, "is a config, not a checkpoint", "UnpicklingError", "name the weights file")
            if kind := failed_download(start):
                raised = bundles.DAMAGED if container is Container.BUNDLE else "UnpicklingError"
                raise Unparsable(place, f"is {kind}, not a checkpoint", raised, _AGAIN)
            if container is Container.BUNDLE:
                return bundles.read_index(path, file.read(MAX_INDEX_BYTES))
            return _tensors_in(_unpickled(file, start.startswith(_ZIP), container, place), container)
    except OSError as error:
        raise Unparsable.from_os(path, error) from None
    except EOFError:
        raise Unparsable(place, "is cut short", "UnpicklingError: pickle data was truncated", _AGAIN) from None
    except zipfile.BadZipFile:
        raised = "RuntimeError: PytorchStreamReader failed reading zip archive"
        raise Unparsable(place, "is cut short or damaged", raised, _AGAIN) from None
    except (UnpicklingError, msgspec.DecodeError, RecursionError) as error:
        raise Unparsable(place, "is not a checkpoint", f"UnpicklingError: {error}", _AGAIN) from None


def _unpickled(file: BinaryIO, is_zip: bool, container: Container, place: Place) -> Any:
    is_torch = is_zip or (saved := load_inert(file)) == _TORCH_MAGIC
    if is_torch and container in (Container.ARRAYS, Container.MODEL_ARRAYS):
        kind = "a zip archive, such as PyTorch writes" if is_zip else "a PyTorch file"
        fix = "end its name in .pth" if container is Container.MODEL_ARRAYS else _AGAIN
        raise Unparsable(place, f"is {kind}, not a pickle of arrays", "UnpicklingError", fix)
    if is_zip:
        return load_inert(io.BytesIO(_index_of_archive(file)))
    if is_torch:
        return [load_inert(file) for _ in ("protocol", "platform", "content")][-1]
    if container not in (Container.ARRAYS, Container.MODEL_ARRAYS):
        raised = "RuntimeError: Invalid magic number; corrupt file?"
        raise Unparsable(place, "is a plain pickle, not a PyTorch file", raised, "end its name in .pkl")
    return saved


def _index_of_archive(file: BinaryIO) -> bytes:
    try:
        with zipfile.ZipFile(file) as archive:
            member = next((name for name in archive.namelist() if name.endswith("/data.pkl")), None)
            if member is None:
                raise UnpicklingError("the archive holds no data.pkl")
            with archive.open(member) as index:
                return index.read(MAX_INDEX_BYTES)
    except UnpicklingError:
        raise
    except Exception:  # zipfile passes on whatever its decompressors raise
        raise zipfile.BadZipFile from None


def _safetensors(file: BinaryIO) -> Shapes:
    length = int.from_bytes(file.read(8), "little")
    if length > min(MAX_INDEX_BYTES, os.fstat(file.fileno()).st_size - 8):
        raise EOFError
    index = msgspec.json.decode(file.read(length), type=dict[str, msgspec.Raw])
    index.pop("__metadata__", None)
    entries = {name: msgspec.json.decode(raw, type=_Entry) for name, raw in index.items()}
    return {name: entry.shape for name, entry in entries.items() if entry.shape is not None}


def _tensors_in(saved: object, container: Container) -> Shapes:
    entries = _entries(saved)
    if container is not Container.ARRAYS:
        entries = _entries(entries.get("model") or entries.get("blobs")) or entries
    return {name: shape for name, value in entries.items() if (shape := _shape(value)) is not None}


def _entries(value: object) -> dict[str, Any]:
    return (value.entries if isinstance(value, Call) else None) or {}


def _shape(value: object) -> tuple[int, ...] | None:
    if isinstance(value, tuple) and len(value) == 2:  # a Paddle tensor with its internal name
        value = value[1]
    if isinstance(value, Call) and value.callee == "torch._utils _rebuild_parameter":
        value = value.arguments[0] if isinstance(value.arguments, tuple) and value.arguments else None
    match value:
        case Call(state=(_, tuple() as shape, _, _, _)) | Call(arguments=(_, _, tuple() as shape, _, *_)):
            return shape if all(isinstance(size, int) for size in shape) else None
    return None
