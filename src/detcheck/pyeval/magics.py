"""IPython's own lines, rewritten as calls on the same lines, as IPython does it."""

from __future__ import annotations

import re

MAGIC = "__magic__"  # takes the name of a magic and the rest of its line; a shell line is "system"
_LINE = re.compile(r"(\s*(?:[\w, ]+=\s*)?)(?:!+(?!=)|%([A-Za-z_]\w*))(.*)")
_BARE = re.compile(r"(cd|ls|pwd|pip|conda|mkdir|cp|mv|rm|cat|env)(\s+[^\s=(.,].*|\s+\.\.?(?:/.*)?|)\s*")
_HELP = re.compile(r"\s*(\?+[\w.]+|[\w.]+\?+)\s*")
_TOKEN = re.compile(r'''#.*|\\.|"""|\'\'\'|["'()\[\]{}]''')
_RUNS_ITS_BODY = ("time", "capture", "prun", "timeit", "wandb")


def as_python(lines: list[str]) -> str:
    first = next((index for index, line in enumerate(lines) if line.strip()), 0)
    margin = re.match(r"[ \t]*", lines[first] if lines else "")
    lines = [line.removeprefix(margin[0]) for line in lines] if margin else lines
    for index, line in enumerate(lines):
        if header := re.match(r"%%(\w*)(.*)", line):
            if header[1] not in _RUNS_ITS_BODY:
                return "\n" * index + f"{MAGIC}({header[1]!r}, {chr(10).join([header[2], *lines[index + 1 :]])!r})"
            lines[index] = ""
        elif line.strip() and not line.startswith("#"):
            break
    written: list[str] = []
    depth, quote, goes_on, in_magic = 0, "", False, False
    for line in lines:
        if in_magic:
            written.append("")
        elif not (depth or quote or goes_on) and (call := _as_call(line)) is not None:
            written.append(call)
            in_magic = True
        else:
            written.append(line)
            depth, quote = _still_open(line, depth, quote)
        goes_on = line.endswith("\\")
        in_magic &= goes_on
    return "\n".join(written) + "\n"


def _as_call(line: str) -> str | None:
    if found := _LINE.fullmatch(line):
        if found[2] in ("time", "timeit"):
            return found[1] + " " * (found.start(3) - found.end(1)) * bool(found[1].strip()) + found[3].lstrip()
        return f"{found[1]}{MAGIC}({found[2] or 'system'!r}, {found[3].strip()!r})"
    if found := _BARE.fullmatch(line):
        return f"{MAGIC}({found[1]!r}, {found[2].strip()!r})"
    return "" if _HELP.fullmatch(line) else None


def _still_open(line: str, depth: int, quote: str) -> tuple[int, str]:
    """The brackets and the string that are open at the end of a line."""
    position = 0
    while found := _TOKEN.search(line, position):
        token = found[0]
        position = found.end()
        if quote and token[0] == "#":
            position = found.start() + 1
        elif quote and token.startswith(quote):
            quote, position = "", found.start() + len(quote)
        elif not quote and token[0] in "\"'":
            quote = token
        elif not quote:
            depth = max(depth + (token in "([{") - (token in ")]}"), 0)
    return depth, quote if len(quote) == 3 else ""
