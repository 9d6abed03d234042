"""The mutable state of a script on several paths at once.

Lists, sets and dicts are Python's own, and have the content of the path that is being evaluated. Every other path is
a `Fork`, which stores only the containers that are different there.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from msgspec import Struct, field

from detcheck.pyeval.values import REST, AbstractValue, Host, UnknownValue, Value, same, unknown_rest

Mutable = list[Value] | dict[Value, Value] | set[Value]
M = TypeVar("M")


class Names(dict[str, Value]):
    """A table of variables. If only one path defines a name, it keeps that value, as the other path cannot use it."""


class Fork(Struct, eq=False):
    """Another path through the script."""

    cause: UnknownValue  # the condition that decides between the two paths
    created_at: int
    is_conditional: bool  # while this fork exists, the current line may never be reached in a real run
    saved: dict[int, tuple[Mutable, Mutable]] = field(default_factory=dict)  # a container, and its content on this path


class Heap:
    """Keeps the forks up to date. All mutable state must be a list, a set or a dict, changed after `before_change`."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self.forks: list[Fork] = []
        self._clock = 0
        # These three are keyed by id(). Each also keeps the object, so that its id is not reused.
        self._aliases: dict[int, dict[int, Value]] = {}  # the values that are the same container on some path
        self._creation_times: dict[int, tuple[object, int]] = {}
        self._views: dict[int, tuple[list[Value], Callable[[], Value]]] = {}

    def new(self, value: M) -> M:
        """Declare that a container was just created, so that the existing forks need no copy of it. Return it."""
        if self.forks and isinstance(value, (list, dict, set)):
            self._creation_times.setdefault(id(value), (value, self._clock))
        return value

    def view(self, read: Callable[[], Value]) -> Value:
        """Return a list that stands for a dict's keys(), values() or items(). `read` gives them, or an unknown."""
        items = read()
        if isinstance(items, list):
            self._views[id(items)] = (items, read)
        return self.new(items)

    def refresh(self, value: Value) -> None:
        """If the value is a view of a dict, bring it up to date."""
        if id(value) in self._views:
            view, read = self._views[id(value)]
            items = read()
            self._host.spend(len(view) // 25)
            self._fill(view, items if isinstance(items, list) else [REST, items])

    def before_change(self, container: Mutable) -> Any:
        """Save the content of a container in the forks that still share it. Return the container."""
        _, created_at = self._creation_times.get(id(container), (None, 0))
        self._host.spend(len(self.forks) // 4)
        for fork in self.forks:
            if created_at < fork.created_at and id(container) not in fork.saved:
                self._host.spend(len(container) // 50)
                fork.saved[id(container)] = (container, container.copy())
        return container

    def after_change(self, value: Value) -> None:
        """Note that the script has changed a value. If it may be one of several containers, invalidate them all."""
        if id(value) not in self._aliases:
            return
        pending = [value]
        seen = set()
        while pending:
            alias = pending.pop()
            if id(alias) in seen:
                continue
            seen.add(id(alias))
            self._host.spend(1)
            pending.extend(self._aliases[id(alias)].values())
            if not isinstance(alias, (AbstractValue, tuple)):
                self.invalidate(alias, self._host.unknown("a change to what may be one of several lists or dicts"))

    def invalidate(self, container: Mutable, cause: UnknownValue) -> None:
        """Make the content of a container unknown."""
        if isinstance(container, dict):
            self._host.spend(len(container) // 50)
            self._fill(container, dict.fromkeys([*container, REST], cause))
        elif isinstance(container, list):
            self._fill(container, [REST, cause])
        else:
            self._fill(container, {REST})

    def fork(self, cause: UnknownValue, *, is_conditional: bool = True) -> Fork:
        """Start another path, which has the current state."""
        self._clock += 1
        fork = Fork(cause, self._clock, is_conditional)
        self.forks.append(fork)
        return fork

    def drop(self, fork: Fork) -> None:
        """Discard a path."""
        self.forks.remove(fork)

    def swap(self, fork: Fork) -> None:
        """Continue on the path of the fork, and store the current path in the fork instead."""
        for key, (container, content) in list(fork.saved.items()):
            self._host.spend(1 + len(container) // 50)
            fork.saved[key] = (container, container.copy())
            self._fill(container, content)

    def merge(self, fork: Fork) -> bool:
        """End a fork, and keep only what it and the current path agree on. Return whether the state has changed."""
        self.drop(fork)
        has_changed = False
        # Variables come last, because joining the two lists that a variable may refer to looks at their content.
        for container, other_content in sorted(fork.saved.values(), key=lambda pair: isinstance(pair[0], Names)):
            self._host.spend(1 + len(container) // 10)
            common = self._join_content(container, other_content, fork.cause)
            if not _has_same_items(common, container):
                self._fill(container, common)
                has_changed = True
        return has_changed

    def join(self, first: Value, second: Value, cause: UnknownValue) -> Value:
        """Return what is known of a value that is `first` on one path and `second` on another."""
        if first is second:
            return first
        self._host.spend(1)
        result = self._join_different(first, second, cause)
        aliases = [
            value for value in (first, second) if isinstance(value, (list, dict, set)) or id(value) in self._aliases
        ]
        if aliases and result is cause:
            result = cause.derived()  # it needs an identity of its own
        for alias in aliases:
            self._aliases.setdefault(id(alias), {})[id(result)] = result
            self._aliases.setdefault(id(result), {})[id(alias)] = alias
        return result

    def _join_different(self, first: Value, second: Value, cause: UnknownValue) -> Value:
        if type(first) is UnknownValue and (cause.is_harmless or not first.is_harmless):
            return first  # this lets a loop reach a stable state
        if isinstance(first, AbstractValue):
            return first.join(self._host, second, cause)
        if isinstance(first, (list, tuple)) and type(first) is type(second) and len(first) == len(second):
            common = self._join_content(first, second, cause)
            is_unchanged = all(new is old for new, old in zip(common, first, strict=False))
            return first if is_unchanged else type(first)(common)
        if type(first) is dict and type(second) is dict:
            common = self._join_content(first, second, cause)
            is_unchanged = all(first.get(key, REST) is item for key, item in common.items())
            return first if is_unchanged else common
        return first if same(first, second) else cause

    def _join_content(self, first: Any, second: Any, cause: UnknownValue) -> Any:
        if isinstance(first, dict):
            shared = {key: self.join(item, second[key], cause) for key, item in first.items() if key in second}
            if isinstance(first, Names):
                return {**first, **second, **shared}
            if len(shared) == len(first) == len(second):
                return shared
            return dict.fromkeys([*first, *second, REST], first.get(REST, cause)) | shared
        if unknown_rest(first) is not None:
            return first
        if isinstance(first, set):
            return first if first == second else {REST}
        if len(first) != len(second) or unknown_rest(second) is not None:
            return [REST, cause]
        return [self.join(item, other, cause) for item, other in zip(first, second, strict=True)]

    def _fill(self, container: Any, content: Any) -> None:
        self.before_change(container).clear()
        if isinstance(container, list):
            container.extend(content)
        else:
            container.update(content)


def _has_same_items(first: Any, second: Any) -> bool:
    if len(first) != len(second):
        return False
    if isinstance(first, dict):
        return _has_same_items(first.values(), second.values())
    return all(item is other for item, other in zip(first, second, strict=True))
