"""A parsed file, and what the parser observed in it. The rules decide what to report about that."""

from __future__ import annotations

from msgspec import Struct

from detcheck.config.document import Document
from detcheck.config.nodes import Node
from detcheck.core.place import Place
from detcheck.frameworks.tfod.config.schema import LABEL_MAP, Schema


class RejectedField(Struct, frozen=True):
    """A field at which protobuf stops with an error."""

    message: str  # the type of the block that it is in
    name: str
    node: Node
    error: str  # in protobuf's words


class ReplacedChoice(Struct, frozen=True):
    """A member of a oneof that is cleared, because a later member of the same oneof is set."""

    name: str
    place: Place
    later_name: str
    later_place: Place


class JoinedList(Struct, frozen=True):
    """A repeated field that gets values from two copies of its block, because protobuf merges them."""

    block: str
    name: str
    place: Place
    later_place: Place


class TextDocument(Document):
    """The content of a pipeline config or of a label map, without defaults."""

    def __init__(self, root: Node, message: str, schema: Schema) -> None:
        super().__init__(root)
        self.message = message  # the type of the whole file
        self.schema = schema
        self.unknown_fields: dict[Node, RejectedField] = {}
        self.invalid_values: dict[Node, RejectedField] = {}
        self.replaced_choices: list[ReplacedChoice] = []
        self.joined_lists: list[JoinedList] = []

    @property
    def has_rejected_fields(self) -> bool:
        return bool(self.unknown_fields or self.invalid_values)

    def raised_error(self, place: Place, error: str) -> str:
        """Return the exception that the user sees if protobuf fails at this place of the file."""
        if self.message == LABEL_MAP:  # the API catches the error, and tries the file as a binary message
            return "TypeError: a bytes-like object is required, not 'str'"
        return f"ParseError: {place.line}:{place.column} : {error}"
