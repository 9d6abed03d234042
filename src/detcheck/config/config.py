"""A config after its files and its overrides have been merged."""

from __future__ import annotations

from dataclasses import dataclass, field

from detcheck.config.document import Document
from detcheck.config.nodes import Node
from detcheck.core.place import Place, Related


@dataclass
class Config:
    """The merged tree of a config, and the files and overrides that it was made from."""

    path: str
    root: Node
    documents: dict[str, Document] = field(default_factory=dict)  # by path, or by the text of an override
    inclusions: dict[str, Related] = field(default_factory=dict)  # for each file, the last line that included it
    lost_overrides: list[Place] = field(default_factory=list)  # replaced by a later override, as a side effect

    def included_via(self, path: str) -> list[Related]:
        """Return the lines through which a file was included, starting with the line that names it."""
        chain: list[Related] = []
        while path in self.inclusions and len(chain) < len(self.inclusions):
            chain.append(self.inclusions[path])
            path = chain[-1].place.path
        return chain
