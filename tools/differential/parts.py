"""The files of a set-up. Each can be written as it is, or with one change."""

from __future__ import annotations

import ast
import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

from . import damage, python_slips, slips

RESAVED = 0.06  # how often a file is damaged as a whole, and not in one of its values


@dataclass(frozen=True)
class Tree:
    value: Any
    write: Callable[[Any], str | bytes]
    relatives: Sequence[Any] = ()

    def sound(self) -> bytes:
        return self._written(self.value)

    def spoilt(self, random: Random) -> damage.Damaged:
        if random.random() < RESAVED:
            is_text = isinstance(self.write(self.value), str)
            return (damage.text_file if is_text else damage.any_file)(self.sound(), random)
        value = copy.deepcopy(self.value)
        if isinstance(value, ast.Module):
            change = python_slips.slip(value, random)
        else:
            change = slips.slip(value, random, self.relatives)
        return self._written(value), change

    def _written(self, value: Any) -> bytes:
        content = self.write(value)
        return content.encode() if isinstance(content, str) else content


@dataclass(frozen=True)
class Blob:
    content: bytes
    spoil: Callable[[bytes, Random], damage.Damaged] = damage.any_file

    def sound(self) -> bytes:
        return self.content

    def spoilt(self, random: Random) -> damage.Damaged:
        return self.spoil(self.content, random)


Parts = dict[str, Tree | Blob]
