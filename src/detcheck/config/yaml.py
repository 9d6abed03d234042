"""Reads YAML into nodes. The values are the same as with PyYAML, but no Python object is constructed from a tag."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import yaml

from detcheck.config import lookalikes
from detcheck.config.document import Document, MisplacedSpace
from detcheck.config.files import FileTooLargeError, config_encoding, read_config_file
from detcheck.config.nodes import MAX_DEPTH, MAX_VALUES, ConfigError, Node, too_large
from detcheck.config.not_text import SAVE_AS_UTF8, wrong_kind_of_file
from detcheck.config.yaml_fixes import suggest_fix
from detcheck.core.encoding import DEFAULT_ENCODING, USE_UTF8_MODE, UTF8, TextEncoding, decoding_failure
from detcheck.core.place import Place
from detcheck.utils.records import replace

MAX_NODES = 100_000  # keys and values in one file; PyYAML's pure Python parser needs a second or two for these
MAX_NUMBER_LENGTH = 300
_SCALAR_CACHE_SIZE = 4096  # configs repeat the same few keys and numbers
_TEXT_PER_VALUE = 50  # this many characters count as one more value, because aliases multiply text too

_STANDARD = "tag:yaml.org,2002:"
_IGNORED_TAGS = {
    None,
    "!",
    *(_STANDARD + name for name in ("map", "seq", "python/tuple", "python/list", "python/dict")),
}
_SCALAR_TAGS = {_STANDARD + name for name in ("int", "float", "bool", "null", "timestamp")}
_PYTHON_TYPES = {
    "int": "int",
    "long": "int",
    "float": "float",
    "bool": "bool",
    "none": "null",
    "str": "str",
    "unicode": "str",
}
_SYNONYMS = {f"{_STANDARD}python/{name}": _STANDARD + same for name, same in _PYTHON_TYPES.items()}
# The tags of an unquoted << and an unquoted =. Both are valid only as keys.
_MERGE = _STANDARD + "merge"
_EQUALS = _STANDARD + "value"
_MERGE_KEY = object()
_NOT_A_MAPPING = "TypeError or AttributeError, since the config is a string and not a mapping"
_FAST_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_RESOLVER = yaml.resolver.Resolver()
_CONSTRUCTOR = yaml.constructor.SafeConstructor()


def read_document(path: str, encoding: TextEncoding = DEFAULT_ENCODING) -> Document:
    """Read one YAML file as a run with this encoding does. Raises `ConfigError`, or `Unknown`."""
    try:
        data = read_config_file(path)
    except FileTooLargeError as error:
        raise wrong_kind_of_file(path, error.start, error.error) or error from None
    try:
        document = _decoded_document(path, data, encoding)
    except ConfigError as error:
        raise wrong_kind_of_file(path, data, error.error) or error from None
    # A Git LFS pointer is valid YAML: one long string.
    if isinstance(document.root.value, str):
        wrong_kind = wrong_kind_of_file(path, data, _NOT_A_MAPPING)
        if wrong_kind is not None:
            raise wrong_kind
    for space in document.misplaced_spaces:
        if space.breaks_section:
            name = lookalikes.name_of(space.character)
            message = f"YAML does not treat a {name} as a space, so a section loses its settings"
            raise ConfigError(space.place, message, fix=lookalikes.fix_for(space.character))
    return document


def _decoded_document(path: str, data: bytes, encoding: TextEncoding) -> Document:
    name = config_encoding(path, encoding)
    try:
        text = data.decode("utf-8-sig" if name == UTF8 else name)
    except UnicodeDecodeError as error:
        place = Place(path, error.object.count(b"\n", 0, error.start) + 1)
        message = "the file is not in the UTF-8 encoding"
        raise ConfigError(place, message, f"UnicodeDecodeError: {error}", SAVE_AS_UTF8) from None
    try:
        document = parse_document(text, Place(path))
    except ConfigError as error:
        if name == UTF8 or decoding_failure(path, UTF8):
            raise
        message = f"the file is in UTF-8, but the run reads it as {encoding}, in which it is {error.message}"
        raise ConfigError(error.place, message, error.error, USE_UTF8_MODE) from None
    document.encoding = encoding
    return document


def parse_document(text: str, origin: Place) -> Document:
    """Parse YAML text. Raises `ConfigError`.

    If `origin` has a route, as an override does, it is the place of every value.
    """
    try:
        # libyaml is faster, but the frameworks use PyYAML's pure Python parser, which rejects more tabs.
        if "\t" not in text:
            try:
                return _Composer(text, origin, _FAST_LOADER).document()
            except yaml.YAMLError:
                pass  # the pure Python parser decides, and gives the same error as in the framework
        return _Composer(text, origin, yaml.SafeLoader).document()
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        fix = suggest_fix(error, text)
        problem = ", ".join(filter(None, [error.context, error.problem]))
        raised = f"yaml.{type(error).__name__}: {error.problem}"
        raise ConfigError(_place(origin, mark), f"not valid YAML: {problem}", raised, fix) from None
    except yaml.reader.ReaderError as error:
        place = origin if origin.route else Place(origin.path, text.count("\n", 0, error.position) + 1)
        message = f"not valid YAML: it contains the control character U+{error.character:04X}"
        raise ConfigError(place, message, f"yaml.ReaderError: {error.reason}") from None


def _place(origin: Place, mark: Any) -> Place:
    if origin.route or mark is None:
        return origin
    return Place(origin.path, mark.line + 1, mark.column + 1)


def _events(text: str, loader: Any) -> Iterator[Any]:
    parser = loader(text)
    try:
        yield from iter(parser.get_event, None)
    except (OverflowError, ValueError):  # PyYAML's scanner passes any \U escape to chr()
        raise yaml.scanner.ScannerError(None, None, "found an invalid Unicode escape", parser.get_mark()) from None


@lru_cache(_SCALAR_CACHE_SIZE)
def _implied_tag(text: str, implicit: tuple[bool, bool]) -> Any:
    return _RESOLVER.resolve(yaml.ScalarNode, text, implicit)


@lru_cache(_SCALAR_CACHE_SIZE)
def _construct_scalar(tag: str, text: str) -> Any:
    return _CONSTRUCTOR.yaml_constructors[tag](_CONSTRUCTOR, yaml.ScalarNode(tag, text))


class _Composer:
    """Builds nodes from the events of a parser. The composer of libyaml would overflow the C stack on deep nesting."""

    def __init__(self, text: str, origin: Place, loader: Any) -> None:
        self.events = _events(text, loader)
        self.origin = origin
        self.is_pure_python = loader is yaml.SafeLoader
        self.result = Document(Node(None, origin, origin))
        self.anchors: dict[str, tuple[Node, int] | None] = {}  # with its number of values; None until it ends
        self.values = 0  # with all aliases expanded
        self.nodes = 0  # as they are written
        self.tuples: dict[int, list[Node]] = {}  # the sequences under !!python/tuple, by id

    def document(self) -> Document:
        starts = (event for event in self.events if isinstance(event, yaml.DocumentStartEvent))
        if next(starts, None):
            self.result.root = self.node(next(self.events), 0)
        if second := next(starts, None):
            raise self.error("expected a single document in the stream, but found another", second)
        if self.anchors:
            self.result.root.plain()  # raises if the aliases make the tree too deep
        return self.result

    def error(self, problem: str, event: Any) -> yaml.YAMLError:
        return yaml.composer.ComposerError(None, None, problem, event.start_mark)

    def node(self, event: Any, depth: int, *, is_key: bool = False) -> Node:
        place = _place(self.origin, event.start_mark)
        before = self.values
        self.values += 1
        self.nodes += 1
        if self.nodes > MAX_NODES:
            raise ConfigError(place, f"the file exceeds the limit of {MAX_NODES:,} keys and values")
        if depth > MAX_DEPTH or self.values > MAX_VALUES:
            raise too_large(place)
        if isinstance(event, yaml.AliasEvent):
            return self.alias(event, place)
        if event.anchor in self.anchors:
            raise self.error(f"found duplicate anchor {event.anchor!r}", event)
        if event.anchor:
            self.anchors[event.anchor] = None

        tag = None if event.tag in _IGNORED_TAGS else event.tag
        if isinstance(event, yaml.ScalarEvent):
            value, tag = self.scalar(event, tag, is_key=is_key)
            if not event.style and (space := lookalikes.misplaced_space(event.value)):
                self.result.misplaced_spaces.append(MisplacedSpace(place, space, event.value))
        elif isinstance(event, yaml.SequenceStartEvent):
            value = list(self.children(depth))
            if event.tag == _STANDARD + "python/tuple":
                self.tuples[id(value)] = value
        else:
            value = self.mapping(event, depth)

        tag_name = tag.removeprefix("!").removeprefix(_STANDARD) if tag else None
        node = Node(value, place, place, tag_name, anchored=bool(event.anchor))
        if tag:
            self.result.tagged.append(node)
        if event.anchor and value is not _MERGE_KEY:
            self.anchors[event.anchor] = node, self.values - before
        return node

    def alias(self, event: Any, place: Place) -> Node:
        if event.anchor not in self.anchors:
            raise self.error(f"found undefined alias {event.anchor!r} (an anchor is valid only in its own file)", event)
        anchored = self.anchors[event.anchor]
        if anchored is None:
            raise too_large(place)
        node, size = anchored
        self.values += size
        if self.values > MAX_VALUES:
            raise too_large(place)
        return Node(node.value, node.place, place, node.tag)

    def scalar(self, event: Any, tag: str | None, *, is_key: bool) -> tuple[Any, str | None]:
        """Return the value of a scalar, and its tag if that is not a standard one."""
        if "?" in event.value and not (event.style or self.is_pure_python):
            raise self.error("inside [] and {}, only libyaml accepts a question mark", event)
        self.values += len(event.value) // _TEXT_PER_VALUE
        tag = _SYNONYMS.get(tag, tag) if tag else _implied_tag(event.value, event.implicit)
        if tag in (_MERGE, _EQUALS):
            if not is_key:
                problem = f"could not determine a constructor for the tag {tag!r}"
                raise yaml.constructor.ConstructorError(f"{event.value} needs quotes", None, problem, event.start_mark)
            if tag == _MERGE:
                return _MERGE_KEY, None
            return event.value, None
        if tag == _STANDARD + "str":
            return event.value, None
        if tag not in _SCALAR_TAGS:
            return event.value, tag
        if len(event.value) > MAX_NUMBER_LENGTH:
            raise self.error(f"a number is longer than the limit of {MAX_NUMBER_LENGTH} characters", event)
        try:
            return _construct_scalar(tag, event.value), None
        except (ValueError, LookupError, AttributeError):
            raise self.error(f"{event.value[:40]!r} is not a valid {tag.removeprefix(_STANDARD)}", event) from None

    def children(self, depth: int, *, are_keys: bool = False) -> Iterator[Node]:
        for event in self.events:
            if isinstance(event, yaml.CollectionEndEvent):
                return
            yield self.node(event, depth + 1, is_key=are_keys)

    def mapping(self, start: Any, depth: int) -> dict[Any, Node]:
        inherited: dict[Any, Node] = {}
        own: dict[Any, Node] = {}
        previous: Node | None = None
        for key in self.children(depth, are_keys=True):
            if previous is not None and previous.value is None:
                self.note_lost_indentation(key)
            child = self.node(next(self.events), depth + 1)
            previous = child
            if self.result.misplaced_spaces and child.key_place.line != key.key_place.line:
                self.note_section_as_text(child)
            child.key_place = key.key_place
            name = self.hashable(key, start)
            if key.value is _MERGE_KEY:
                inherited.update(self.merged_entries(child, start))
                continue
            if name in own:
                child.overrode = own[name]
                self.result.repeats.append((str(name), child))
            own[name] = child
        return inherited | own

    def merged_entries(self, merged: Node, start: Any) -> dict[Any, Node]:
        """Return the entries that a `<<` key adds. In a list of mappings, the first has priority."""
        sources = merged.value if isinstance(merged.value, list) else [merged]
        entries: dict[Any, Node] = {}
        for source in reversed(sources):
            if not isinstance(source.value, dict):
                raise self.error("expected a mapping or list of mappings for merging", start)
            entries.update(source.value)
        return entries

    def hashable(self, key: Node, mapping: Any, depth: int = 0) -> Any:
        """Return a key as the dict stores it. The only container that can be a key is a !!python/tuple."""
        if depth > MAX_DEPTH:
            raise too_large(key.place)
        if id(key.value) in self.tuples:
            return tuple(self.hashable(item, mapping, depth + 1) for item in key.items)
        if isinstance(key.value, (dict, list)):
            raise self.error("found unhashable key", mapping)
        return key.value

    def note_lost_indentation(self, key: Node) -> None:
        """Note a key that follows an empty section and is indented with a look-alike space. It belongs in there."""
        spaces = self.result.misplaced_spaces
        if spaces and spaces[-1].place == key.place and spaces[-1].text.startswith(spaces[-1].character):
            spaces[-1] = replace(spaces[-1], breaks_section=True)

    def note_section_as_text(self, section: Node) -> None:
        """Note a section that is read as one string, because a look-alike space follows each colon or dash."""
        last = self.result.misplaced_spaces[-1]
        if last.text == section.value and (f":{last.character}" in last.text or last.text.startswith("-")):
            self.result.misplaced_spaces[-1] = replace(last, breaks_section=True)
