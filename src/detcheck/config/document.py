"""A parsed file of a config, in any syntax."""

from __future__ import annotations

from dataclasses import dataclass, field

from msgspec import Struct

from detcheck.config.nodes import Node
from detcheck.core.encoding import DEFAULT_ENCODING, TextEncoding
from detcheck.core.place import Place


class MisplacedSpace(Struct, frozen=True):
    """A look-alike space, such as a no-break space, that YAML reads as part of a key or a value."""

    place: Place
    character: str
    text: str
    breaks_section: bool = False  # because of it, the lines under a key are not read as that key's settings


@dataclass
class Document:
    """One parsed file or override, and what was noticed about its text."""

    root: Node
    tagged: list[Node] = field(default_factory=list)  # the nodes with a tag, such as !COCODataSet
    repeats: list[tuple[str, Node]] = field(default_factory=list)  # the keys that one mapping sets twice
    misplaced_spaces: list[MisplacedSpace] = field(default_factory=list)
    encoding: TextEncoding = DEFAULT_ENCODING  # in which the run reads the file
