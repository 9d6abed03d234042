"""The tensors of a checkpoint that is a pickled mapping of NumPy arrays, as `.pdparams` files are."""

from __future__ import annotations

from pickle import UnpicklingError

from detcheck.findings import Place, Unparsable
from detcheck.weights.pickles import Call, load_inert

Shapes = dict[str, tuple[int, ...]]

_LOOKALIKES = {b"PK": "a zip archive, such as PyTorch writes", b"<": "a web page", b"version ": "a Git LFS pointer"}


def read_shapes(path: str) -> Shapes:
    place, fix = Place(path), "copy or download the file again"
    try:
        with open(path, "rb") as file:
            start = file.read(16).lstrip()
            for magic, kind in _LOOKALIKES.items():
                if start.startswith(magic):
                    raise Unparsable(place, f"is {kind}, not a checkpoint", "UnpicklingError", fix)
            file.seek(0)
            saved = load_inert(file)
    except OSError as error:
        raise Unparsable.from_os(path, error) from None
    except EOFError:
        raise Unparsable(place, "is cut short", "UnpicklingError: pickle data was truncated", fix) from None
    except UnpicklingError as error:
        raise Unparsable(place, "is not a checkpoint", f"UnpicklingError: {error}", fix) from None
    entries = saved.entries if isinstance(saved, Call) else None
    return {name: shape for name, value in (entries or {}).items() if (shape := _shape(value)) is not None}


def _shape(value: object) -> tuple[int, ...] | None:
    if isinstance(value, tuple) and len(value) == 2:  # a tensor with its internal name
        value = value[1]
    match value:
        case Call(state=(_, tuple() as shape, _, _, _)) | Call(arguments=(_, _, tuple() as shape, _)):
            return shape if all(isinstance(size, int) for size in shape) else None
    return None
