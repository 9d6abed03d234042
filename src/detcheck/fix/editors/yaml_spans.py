"""Finds where each key and value of a YAML document starts and ends."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import yaml
from msgspec import Struct, field

_FRAME_EVENTS = (yaml.StreamStartEvent, yaml.StreamEndEvent, yaml.DocumentStartEvent, yaml.DocumentEndEvent)


class Span(Struct):
    """The position of a value in the text. A block ends with its last value, not with the comments after that."""

    start: int
    end: int
    column: int
    in_flow: bool  # it is inside [...] or {...}
    event: Any  # the parser's event that starts it
    keys: dict[Any, Span] = field(default_factory=dict)
    children: dict[Any, Span] = field(default_factory=dict)  # by key, or by position in a list

    @property
    def is_flow(self) -> bool:
        """Whether it is written as [...] or {...}."""
        return bool(getattr(self.event, "flow_style", False))

    @property
    def is_alias(self) -> bool:
        return isinstance(self.event, yaml.AliasEvent)

    @property
    def key_column(self) -> int:
        """The indentation of the keys of a mapping."""
        return next(iter(self.keys.values())).column


def read_spans(text: str) -> Span:
    """Return the span of the whole document. Raise `yaml.YAMLError` if it is empty or does not parse."""
    events = (event for event in yaml.parse(text, yaml.SafeLoader) if not isinstance(event, _FRAME_EVENTS))
    first = next(events, None)
    if first is None:
        raise yaml.YAMLError("the document is empty")
    return _read_span(first, events, in_flow=False)


def _read_span(event: Any, events: Iterator[Any], *, in_flow: bool) -> Span:
    span = Span(event.start_mark.index, event.end_mark.index, event.start_mark.column, in_flow, event)
    if not isinstance(event, yaml.CollectionStartEvent):
        return span
    inner = []
    for following in events:
        span.end = following.end_mark.index
        if isinstance(following, yaml.CollectionEndEvent):
            break
        inner.append(_read_span(following, events, in_flow=in_flow or span.is_flow))
    if not span.is_flow:
        span.end = inner[-1].end
    if isinstance(event, yaml.SequenceStartEvent):
        span.children = dict(enumerate(inner))
        return span
    for key, child in zip(inner[::2], inner[1::2], strict=True):
        name = getattr(key.event, "value", None)
        span.keys[name] = key
        span.children[name] = child
    return span
