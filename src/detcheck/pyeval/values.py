"""The values of expressions. Plain data is kept as Python's own objects, and all else is an `AbstractValue`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NoReturn, Protocol, TypeVar

from msgspec import Struct, field

from detcheck.core.place import Place
from detcheck.pyeval.origins import Origins

Value = Any
T = TypeVar("T")
CONTAINERS = (list, tuple, set, frozenset, dict)
MAX_WEIGHT = 100_000  # the size limit of one value: its number of items, where 50 characters count as one item
MUTATING_METHODS: dict[type, set[str]] = {
    list: {"append", "extend", "insert", "pop", "remove", "clear", "sort", "reverse"},
    dict: {"update", "setdefault", "pop", "clear", "popitem"},
    set: {"add", "update", "discard", "remove", "clear"},
}
_LOGGING_METHODS = ("debug", "info", "warning", "warn", "error", "exception", "critical", "log", "add_text")
_HARMLESS_METHODS = {*dir(str), *dir(list), *dir(dict), *_LOGGING_METHODS}  # even if the object is unknown


class Undecided(Exception):
    """An operation cannot be computed. `value` is the operand that is not plain data, if there is one."""

    def __init__(self, value: AbstractValue | None = None) -> None:
        self.value = value


class OperationFailed(Undecided):
    """Python raised an error in an operation on the script's own values."""

    def __init__(self, error: Exception) -> None:
        super().__init__()
        self.error = error


def compute(operation: Callable[..., T], /, *args: Value, **kwargs: Value) -> T:
    """Apply one of Python's own operations to values of the script. Raises `Undecided` if it fails.

    This is the only place where such errors are the script's. Anywhere else they are bugs in detcheck.
    """
    try:
        return operation(*args, **kwargs)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise OperationFailed(error) from None


class Call(Struct):
    """The arguments of a call."""

    args: list[Value] = field(default_factory=list)
    kwargs: dict[str, Value] = field(default_factory=dict)
    is_open: bool = False  # it has more arguments, which are unknown, as in f(**unknown)
    origins: Origins = field(default_factory=dict)

    @property
    def values(self) -> list[Value]:
        return [*self.args, *self.kwargs.values()]


class Host(Protocol):
    """The part of `Interpreter` that is needed by the modules below it: values, the heap and the system."""

    risky_operations: int
    patched: dict[str, Value]

    @property
    def place(self) -> Place: ...
    def spend(self, steps: int) -> None: ...
    def unknown(self, what: str, *, is_harmless: bool = True) -> UnknownValue: ...
    def unknown_from(self, value: Value, what: str) -> UnknownValue: ...
    def external(self, name: str) -> Value: ...
    def call_unknown(self, name: str, call: Call, *, is_harmless: bool) -> UnknownValue: ...
    def escape(self, values: Iterable[Value], cause: UnknownValue | None = None) -> None: ...
    def note_mutation(self, value: Value) -> None: ...


class AbstractValue:
    """Any value that is not plain data. An operation that a subclass does not define has an unknown result.

    The `interpreter` parameter is always the `Interpreter`. It is `Any` here, so that an override can declare either
    that class or, in the modules below it, the `Host` protocol.
    """

    name = "an object"  # what messages call it
    class_names: tuple[str, ...] = ()  # the library classes that it is an instance of, for isinstance()
    is_script_function = False  # unknown code that receives it may call it
    has_side_effects = False  # calling it changes what a framework's model keeps track of

    def get(self, interpreter: Any, name: str) -> Value:
        """Return `self.name`."""
        return interpreter.unknown(f"the attribute {name}")

    def has(self, name: str) -> bool | None:
        """Return `hasattr(self, name)`, or None if that is unknown."""
        return None

    def set(self, interpreter: Any, name: str, value: Value) -> None:
        """Do `self.name = value`."""
        interpreter.escape([value])

    def get_item(self, interpreter: Any, key: Value) -> Value:
        """Return `self[key]`."""
        return interpreter.unknown(f"an item of {self.name}")

    def set_item(self, interpreter: Any, key: Value, value: Value) -> None:
        """Do `self[key] = value`."""
        interpreter.escape([value])

    def delete(self, interpreter: Any, key: Value) -> None:
        """Delete an item or an attribute."""
        interpreter.escape([self])

    def contains(self, key: Value) -> bool | None:
        """Return `key in self`, or None if that is unknown."""
        return None

    def members(self, interpreter: Any) -> list[Value] | None:
        """Return `list(self)`, or None if that is unknown."""
        return None

    def truth(self) -> bool | None:
        """Return `bool(self)`, or None if that is unknown."""
        return True

    def call(self, interpreter: Any, call: Call) -> Value:
        """Return the result of calling it."""
        return interpreter.call_unknown(self.name, call, is_harmless=False)

    def bound(self, interpreter: Any, instance: AbstractValue | None, owner: AbstractValue) -> Value:
        """Return its value as an attribute of the class `owner`, as Python's `__get__` does."""
        return self

    def copy(self, interpreter: Any) -> Value:
        """Return a deep copy."""
        return interpreter.unknown(f"a copy of {self.name}")

    def join(self, interpreter: Any, other: Value, cause: UnknownValue) -> Value:
        """Return what is known of a value that is `self` on one path through the script, and `other` on another."""
        return cause

    def invalidate(self, interpreter: Any, cause: UnknownValue) -> list[Value]:
        """Drop what is known of it, because unknown code may change it. Return the values that it refers to."""
        return []

    def _raise_undecided(self, *_: object) -> NoReturn:
        raise Undecided(self)

    # With this, Python's own functions work on a list of abstract values, unless they need to look at the values.
    __str__ = __repr__ = __format__ = _raise_undecided


class UnknownValue(AbstractValue):
    """A value that cannot be known. Its name and its place say where the uncertainty started."""

    def __init__(self, name: str, place: Place, *, is_harmless: bool = False) -> None:
        self.name = name
        self.place = place
        self.is_harmless = is_harmless  # it comes from a library that does not change its arguments

    def derived(self) -> UnknownValue:
        """Return another unknown value with the same cause."""
        return UnknownValue(self.name, self.place, is_harmless=self.is_harmless)

    @property
    def reason(self) -> str:
        return f"it depends on {self.name}, at {self.place.whole_line}"

    def get(self, interpreter: Host, name: str) -> Value:
        return Member(self, name)

    def get_item(self, interpreter: Host, key: Value) -> Value:
        return Member(self, "")

    def set(self, interpreter: Host, name: str, value: Value) -> None:
        if not self.is_harmless:
            interpreter.escape([value])

    def set_item(self, interpreter: Host, key: Value, value: Value) -> None:
        interpreter.note_mutation(self)
        self.set(interpreter, "", value)

    def truth(self) -> bool | None:
        return None

    def call(self, interpreter: Host, call: Call) -> Value:
        return interpreter.call_unknown("a function that is not known", call, is_harmless=False)

    __bool__ = __eq__ = __ne__ = __hash__ = __iter__ = __index__ = __fspath__ = AbstractValue._raise_undecided
    __lt__ = __le__ = __gt__ = __ge__ = __add__ = __radd__ = __float__ = AbstractValue._raise_undecided


class Member(UnknownValue):
    """An attribute or an item of an unknown value."""

    def __init__(self, owner: UnknownValue, attribute: str) -> None:
        super().__init__(owner.name, owner.place, is_harmless=owner.is_harmless)
        self.owner = owner
        self.attribute = attribute

    def call(self, interpreter: Host, call: Call) -> Value:
        is_harmless = self.is_harmless or self.attribute in _HARMLESS_METHODS
        if any(self.attribute in names for names in MUTATING_METHODS.values()):
            interpreter.note_mutation(self.owner)
        interpreter.call_unknown(self.attribute or self.name, call, is_harmless=is_harmless)
        return UnknownValue(self.name, self.place, is_harmless=is_harmless)


class PartlyKnownText(UnknownValue):
    """An f-string with a field that is unknown. `parts` has None for each such field."""

    def __init__(self, cause: UnknownValue, parts: list[str | None]) -> None:
        super().__init__(cause.name, cause.place, is_harmless=cause.is_harmless)
        self.parts = parts

    def join(self, interpreter: Host, other: Value, cause: UnknownValue) -> Value:
        return self.derived() if cause.is_harmless or not self.is_harmless else cause


class Unset(UnknownValue):
    """An option or an environment variable that was not given.

    A condition sees its empty default. Any other use needs the real value, which is unknown.
    """

    def __init__(self, name: str, place: Place, default: Value, *, is_usually_given: bool = False) -> None:
        super().__init__(name, place, is_harmless=True)
        self.default = default
        self.is_usually_given = is_usually_given  # like --config-file; a condition on it is then unknown too

    def truth(self) -> bool | None:
        return None if self.is_usually_given else False


class External(UnknownValue):
    """A module whose source is not read, or a name in such a module. `name` is the dotted name."""

    def get(self, interpreter: Host, name: str) -> Value:
        return interpreter.external(f"{self.name}.{name}")

    def set(self, interpreter: Host, name: str, value: Value) -> None:
        interpreter.patched[f"{self.name}.{name}"] = value

    def call(self, interpreter: Host, call: Call) -> Value:
        return interpreter.call_unknown(self.name, call, is_harmless=self.is_harmless)


# Marks a container that may have other items than the known ones. `cause` is an `UnknownValue` that says why.
# Such a list is [REST, cause], such a set is {REST}, and such a dict has the item REST: cause beside its known ones.
REST = AbstractValue()
_UNKNOWN_SET = UnknownValue("a set that is filled as the script runs", Place("the script"), is_harmless=True)


def unknown_rest(value: Value) -> UnknownValue | None:
    """Return why the items of a container are not all known, or None if they are."""
    if isinstance(value, list):
        return value[1] if value and value[0] is REST else None
    if isinstance(value, dict):
        return value.get(REST)
    if isinstance(value, set) and REST in value:
        return _UNKNOWN_SET
    return None


def collapse(value: Value) -> Value:
    """Replace a list or a set that is marked with `REST` by an unknown value. A dict stays, with its known keys."""
    if isinstance(value, dict):
        return value
    cause = unknown_rest(value)
    return value if cause is None else cause


def truth(value: Value) -> bool | None:
    """Return `bool(value)`, or None if that is unknown."""
    if isinstance(value, AbstractValue):
        return value.truth()
    return bool(value) if unknown_rest(value) is None else None


def walk_data(value: Value) -> Iterator[Value]:
    """Yield a value and everything nested in it. Raises `Undecided` if that is more than `MAX_WEIGHT`."""
    pending = [value]
    weight = 0
    while pending:
        current = pending.pop()
        if isinstance(current, range):
            current = current[: MAX_WEIGHT + 1]  # len() fails on a huge range
        if isinstance(current, (*CONTAINERS, range)):
            weight += len(current)
        elif isinstance(current, (str, bytes)):
            weight += len(current) // 50
        if weight > MAX_WEIGHT:
            raise Undecided
        yield current
        if isinstance(current, CONTAINERS):
            pending.extend(current)
        if isinstance(current, dict):
            pending.extend(current.values())


def require_known(value: Value) -> Value:
    """Return the value if it is plain data at every depth. Raises `Undecided` otherwise."""
    if isinstance(value, str) and len(value) <= MAX_WEIGHT:  # the usual case
        return value
    for part in walk_data(value):
        cause = unknown_rest(part)
        if cause is not None:
            raise Undecided(cause)
        if isinstance(part, AbstractValue):
            raise Undecided(part)
    return value


def require_key(value: Value) -> Value:
    """Return the value if it is plain data that can be the key of a dict. Raises `Undecided` otherwise."""
    compute(hash, require_known(value))
    return value


def is_known(value: Value) -> bool:
    """Return whether the value is plain data at every depth."""
    try:
        require_known(value)
    except Undecided:
        return False
    return True


def same(first: Value, second: Value) -> bool:
    """Return whether two values are certainly equal and of the same type."""
    return first is second or (type(first) is type(second) and is_known([first, second]) and first == second)
