"""Rewrites IPython's magics and shell lines as Python calls, as IPython does. Line numbers stay the same."""

from __future__ import annotations

from collections.abc import Iterator

from detcheck.utils.patterns import regex

MAGIC = "__magic__"  # the function that takes the name of a magic and the rest of its line; a shell line is "system"
_MAGIC_LINE = regex(r"(?P<prefix>\s*(?:[\w, ]+=\s*)?)(?:!+(?!=)|%(?P<name>[A-Za-z_]\w*))(?P<rest>.*)")
_AUTOMAGIC_LINE = regex(r"(cd|ls|pwd|pip|conda|mkdir|cp|mv|rm|cat|env)(\s+[^\s=(.,].*|\s+\.\.?(?:/.*)?|)\s*")
_HELP_LINE = regex(r"\s*(\?+[\w.]+|[\w.]+\?+)\s*")
_CELL_MAGIC = regex(r"%%(\w*)(.*)")
_TOKEN = regex(r'''#.*|\\.|"""|\'\'\'|["'()\[\]{}]''')
_CELL_MAGICS_WITH_PYTHON = ("time", "capture", "prun", "timeit", "wandb")


def as_python(lines: list[str]) -> str:
    """Return the code of a notebook cell as valid Python."""
    lines = _dedent(lines)
    for index, line in enumerate(lines):
        if header := _CELL_MAGIC.match(line):
            name, rest = header.groups()
            if name not in _CELL_MAGICS_WITH_PYTHON:
                body = "\n".join([rest, *lines[index + 1 :]])
                return "\n" * index + _magic_call(name, body)
            lines[index] = ""
        elif line.strip() and not line.startswith("#"):
            break
    return "\n".join(_rewrite_line_magics(lines)) + "\n"


def _dedent(lines: list[str]) -> list[str]:
    """Remove the indentation of the first line from all lines."""
    first = next((line for line in lines if line.strip()), "")
    margin = first.removesuffix(first.lstrip(" \t"))
    return [line.removeprefix(margin) for line in lines]


def _rewrite_line_magics(lines: list[str]) -> Iterator[str]:
    depth = 0
    quote = ""
    is_continued = False  # the previous line ends with a backslash
    remaining = iter(lines)
    for line in remaining:
        if depth or quote or is_continued or _as_call(line) is None:
            yield line
            depth, quote = _still_open(line, depth, quote)
            is_continued = line.endswith("\\")
            continue
        parts = [line]
        while parts[-1].endswith("\\"):
            parts[-1:] = [parts[-1][:-1], next(remaining, "")]
        yield _as_call(" ".join(parts)) or ""
        yield from [""] * (len(parts) - 1)


def _as_call(line: str) -> str | None:
    """Return the Python code for a magic line, or None if the line is ordinary Python."""
    if magic := _MAGIC_LINE.fullmatch(line):
        prefix = magic["prefix"]
        if magic["name"] not in ("time", "timeit"):
            return prefix + _magic_call(magic["name"] or "system", magic["rest"].strip())
        if prefix.strip():
            prefix = prefix.ljust(magic.start("rest"))  # keeps the columns of the timed expression
        return prefix + magic["rest"].lstrip()
    if magic := _AUTOMAGIC_LINE.fullmatch(line):
        return _magic_call(magic[1], magic[2].strip())
    return "" if _HELP_LINE.fullmatch(line) else None


def _magic_call(name: str, rest: str) -> str:
    return f"{MAGIC}({name!r}, {rest!r})"


def _still_open(line: str, depth: int, quote: str) -> tuple[int, str]:
    """Return the number of open brackets at the end of a line, and the triple quote of an open string."""
    position = 0
    while found := _TOKEN.search(line, position):
        token = found[0]
        position = found.end()
        if quote:
            if token.startswith("#"):
                position = found.start() + 1  # not a comment
            elif token.startswith(quote):
                position = found.start() + len(quote)
                quote = ""
        elif token[0] in "\"'":
            quote = token
        elif token in ("(", "[", "{"):
            depth += 1
        elif token in (")", "]", "}"):
            depth = max(depth - 1, 0)
    return depth, quote if len(quote) == 3 else ""
