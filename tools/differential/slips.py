"""Ordinary slips in a tree of plain values. Nothing here knows a framework, or what detcheck looks for."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence
from random import Random
from typing import Any

Route = tuple[Any, ...]


def misspelt(word: str, random: Random) -> str:
    at = random.randrange(max(len(word) - 1, 1))
    before, letter, after = word[:at], word[at : at + 1], word[at + 1 :]
    spellings = {
        before + after,
        before + after[:1] + letter + after[1:],
        word.removesuffix("s") if word.endswith("s") else word + "s",
        word.capitalize() if word.islower() else word.lower(),
    }
    return random.choice(sorted(spellings - {word, ""}))


def retyped(value: Any, random: Random) -> Any:
    if isinstance(value, bool):
        return random.choice([str(value).lower(), int(value)])
    if isinstance(value, int | float):
        other = float(value) if isinstance(value, int) else int(value)
        return random.choice([str(value), other, [value], None])
    if isinstance(value, list | tuple):
        return random.choice([*value[:1], [value], None])
    if isinstance(value, str):
        return random.choice([[value], None])
    return None if value is not None else "None"


def changed(value: Any, random: Random) -> Any:
    """Another value of the same type."""
    if isinstance(value, bool):
        return not value
    if isinstance(value, int):
        return random.choice([value + 1, value - 1, value * 2, value // 2, 0])
    if isinstance(value, float):
        return random.choice([value * 2, value / 2, value * 10, value / 10, 0.0])
    if isinstance(value, str):
        return misspelt(value, random)
    if not isinstance(value, list | tuple) or not value:
        return value
    items, at = list(value), random.randrange(len(value))
    match random.choice(["drop", "repeat", "swap", "item"]):
        case "drop":
            del items[at]
        case "repeat":
            items.insert(at, copy.deepcopy(items[at]))
        case "swap":
            items[at - 1], items[at] = items[at], items[at - 1]
        case "item":
            items[at] = slipped_value(items[at], random)
    return type(value)(items)


def slipped_value(value: Any, random: Random) -> Any:
    return retyped(value, random) if random.random() < 0.3 else changed(value, random)


def entries(tree: Any, route: Route = ()) -> Iterator[tuple[Route, Any]]:
    """Every value under a key, and every mapping in a list. A list of anything else is one value."""
    if isinstance(tree, dict | list):
        for key, value in tree.items() if isinstance(tree, dict) else enumerate(tree):
            if isinstance(tree, dict) or isinstance(value, dict):
                yield (*route, key), value
                yield from entries(value, (*route, key))


def slip(tree: Any, random: Random, relatives: Sequence[Any] = ()) -> str:
    """Change one entry in place, and say how. `relatives` are trees from which a user might paste a line."""
    route, value = random.choice(list(entries(tree)))
    holders = [tree]
    for step in route[:-1]:
        holders.append(holders[-1][step])
    holder, key = holders[-1], route[-1]
    where = ".".join(map(str, route))
    if isinstance(holder, list):
        return f"{where}: {_slip_item(holder, key, random, _found_at(route[:-1], relatives))}"

    ways = {"drop": 3, "misspell": 2, "outdent": 0.5, "paste": 2, "value": 0.5 if isinstance(value, dict) else 8}
    way = random.choices(list(ways), list(ways.values()))[0]
    if way == "drop":
        del holder[key]
        return f"{where}: dropped"
    if way == "misspell":
        name = misspelt(key, random)
        renamed = {name if old == key else old: item for old, item in holder.items()}
        holder.clear()
        holder.update(renamed)
        return f"{where}: spelt {name}"
    if way == "outdent" and len(holders) > 1 and isinstance(holders[-2], dict):
        holders[-2][key] = holder.pop(key)
        return f"{where}: indented too little"
    if way == "paste" and (lines := _lines_to_paste(holder, _found_at(route[:-1], relatives))):
        name, holder[name] = copy.deepcopy(random.choice(lines))
        return f"{where}: pasted beside it {name}: {holder[name]!r:.200}"
    holder[key] = slipped_value(value, random)
    return f"{where}: {value!r:.90} -> {holder[key]!r:.90}"


def _slip_item(items: list[Any], at: int, random: Random, other_lists: list[Any]) -> str:
    foreign = [item for other in other_lists if isinstance(other, list) for item in other if item not in items]
    item, way = items[at], random.choice(["dropped", "repeated", "moved", "pasted" if foreign else "dropped"])
    if way == "pasted":
        item = random.choice(foreign)
    if way in ("dropped", "moved"):
        del items[at]
    if way != "dropped":
        at = random.randint(0, len(items)) if way == "moved" else at
        items.insert(at, copy.deepcopy(item))
    return f"{way} (at {at}) {item!r:.120}"


def _found_at(route: Route, trees: Sequence[Any]) -> list[Any]:
    """What other trees hold under the same last two keys."""
    if not route:
        return list(trees)
    names = _last_names(route)
    return [value for tree in trees for other, value in entries(tree) if _last_names(other) == names]


def _last_names(route: Route) -> Route:
    return tuple(step if isinstance(step, str) else 0 for step in route[-2:])


def _lines_to_paste(holder: dict[str, Any], others: list[Any]) -> list[tuple[str, Any]]:
    lines = (line for other in others if isinstance(other, dict) for line in other.items())
    return [(key, value) for key, value in lines if holder.get(key) != value]
