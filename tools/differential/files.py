"""The files of a setup. Each can be written unchanged, or with one random change."""

from __future__ import annotations

import ast
import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

from .file_mutations import Mutation, mutate_file, mutate_text_file
from .script_mutations import mutate_script
from .tree_mutations import mutate_tree

WHOLE_FILE_SHARE = 0.06  # how often a change affects the whole file, and not one of its values


@dataclass(frozen=True)
class TreeFile:
    """A file that is written from a tree of plain values, or from the syntax tree of a script."""

    tree: Any
    write: Callable[[Any], str | bytes]
    other_trees: Sequence[Any] = ()  # from which a user might paste a line
    mutate_module: Callable[[ast.Module, Random], str] = mutate_script

    def original(self) -> bytes:
        return self._content(self.tree)

    def mutated(self, random: Random) -> Mutation:
        if random.random() < WHOLE_FILE_SHARE:
            is_text = isinstance(self.write(self.tree), str)
            mutate = mutate_text_file if is_text else mutate_file
            return mutate(self.original(), random)
        tree = copy.deepcopy(self.tree)
        if isinstance(tree, ast.Module):
            change = self.mutate_module(tree, random)
        else:
            change = mutate_tree(tree, random, self.other_trees)
        return Mutation(self._content(tree), change)

    def _content(self, tree: Any) -> bytes:
        content = self.write(tree)
        return content.encode() if isinstance(content, str) else content


@dataclass(frozen=True)
class BinaryFile:
    content: bytes
    mutate: Callable[[bytes, Random], Mutation]

    def original(self) -> bytes:
        return self.content

    def mutated(self, random: Random) -> Mutation:
        return self.mutate(self.content, random)


Files = dict[str, TreeFile | BinaryFile]  # by their paths
