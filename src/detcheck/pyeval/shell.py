"""Which files a shell command may create."""

from __future__ import annotations

import posixpath
import shlex
from collections.abc import Iterator, Sequence
from urllib.parse import unquote

from msgspec import Struct, field

from detcheck.utils.patterns import regex

UNKNOWN_WORD = "$_"  # stands for a part of a command that is computed at run time
ANYWHERE = None
Target = str | None  # a file, or a folder with all that is below it

_CREATE_NO_FILES = regex(
    r"\[|cat|chmod|clear|cut|date|df|du|echo|env|export|false|file|free|gcc|grep|head|hostname|jq|kill|ldconfig|less"
    r"|ll|ls|lsb_release|lscpu|md5sum|mkdir|nproc|nvcc|nvidia-smi|printenv|printf|ps|pwd|rm|rmdir|set|sleep|stat|tail"
    r"|tensorboard|test|tree|true|uname|wc|which|whoami"
)
_INSTALLERS = regex(r"pip[\d.]*|conda|mamba|micromamba|apt|apt-get|yum|dpkg")
_INSTALLS_ELSEWHERE = {"download", "run", "source", "-t", "--target", "--src"}
_PYTHON = regex(r"python[\d.]*")
_PREFIX = regex(r"sudo|time|nohup|uv|\w+=.*")
_NOT_LITERAL = regex(r"[$`*?{~\[]")
_WGET_KEEPS_NAMES = regex(r"-[qc]+|-nc|-nv|--quiet|--no-check-certificate|[^-].*")
_SEPARATORS = "();|&<>\n"


class Effects(Struct):
    """What one or more commands may do to the files."""

    targets: list[Target] = field(default_factory=list)  # where files may appear
    written: list[str] = field(default_factory=list)  # files whose content may be replaced
    removed: list[Target] = field(default_factory=list)  # files and folders that may be gone afterwards
    installs: bool = False  # it installs packages, which have files of their own


def effects_of_line(line: str) -> Effects:
    """Return the effects of a line of a shell script."""
    lexer = shlex.shlex(line.replace("\\\n", " "), posix=True, punctuation_chars=_SEPARATORS)
    lexer.whitespace = " \t\r"
    lexer.whitespace_split = True
    lexer.commenters = ""  # the lexer would end a URL at its #, and would swallow the end of the line
    try:
        tokens = list(lexer)
    except ValueError:  # a quote is not closed
        return Effects([ANYWHERE])
    return effects_of(list(_commands(tokens)))


def _commands(tokens: Sequence[str]) -> Iterator[list[str]]:
    """Yield the words of each command, without comments."""
    words: list[str] = []
    is_comment = False
    for token in tokens:
        if "\n" in token:
            is_comment = False
        elif token.startswith("#"):
            is_comment = True
        if is_comment:
            continue
        if _is_punctuation(token) and "<" not in token and ">" not in token:
            yield words
            words = []
        else:
            words.append(token)
    yield words


def _is_punctuation(token: str) -> bool:
    return bool(token) and not token.strip(_SEPARATORS)


def effects_of(commands: Sequence[Sequence[str]]) -> Effects:
    """Return the effects of several commands. Each is a program with its arguments."""
    effects = Effects()
    has_moved = False
    for command in commands:
        words, outputs = _without_redirections(command)
        program, arguments = _program(words)
        if program in ("cd", "pushd"):
            has_moved = True
        if _INSTALLERS.fullmatch(program):
            effects.installs = True
        for target in [*outputs, *_targets(program, arguments)]:
            effects.targets.append(_if_literal(target, has_moved=has_moved))
        effects.removed += [_if_literal(path, has_moved=has_moved) for path in _removed(program, arguments)]
        effects.written += outputs
        if program in ("cp", "mv") or (program == "sed" and any(word.startswith("-i") for word in arguments)):
            effects.written += arguments[-1:]
    return effects


def _if_literal(path: Target, *, has_moved: bool) -> Target:
    """Return the path, unless the shell expands it, or it is relative to a folder that `cd` has entered."""
    is_known = path and not _NOT_LITERAL.search(path) and (posixpath.isabs(path) or not has_moved)
    return path if is_known else ANYWHERE


def _removed(program: str, arguments: list[str]) -> list[str]:
    """Return what a program deletes or moves away. For a pattern such as `output/*.pth`, that is its folder."""
    operands = [word for word in arguments if not word.startswith("-")]
    paths = {"rm": operands, "mv": operands[:-1]}.get(program, [])
    return [posixpath.dirname(path) if "*" in posixpath.basename(path) else path for path in paths]


def _without_redirections(command: Sequence[str]) -> tuple[list[str], list[str]]:
    """Return the other words, and the files that the output goes to."""
    words: list[str] = []
    outputs: list[str] = []
    redirection = ""
    for word in command:
        if _is_punctuation(word):
            redirection = word
            if words and words[-1] in ("1", "2"):
                words.pop()
        elif redirection:
            if ">" in redirection and word not in ("1", "2", "/dev/null"):
                outputs.append(word)
            redirection = ""
        else:
            words.append(word)
    return words, outputs


def _program(words: list[str]) -> tuple[str, list[str]]:
    """Return the program that a command starts, and its arguments."""
    while words and _PREFIX.fullmatch(words[0]):
        words = words[1:]
    if not words:
        return "", []
    program = posixpath.basename(words[0])
    if (_PYTHON.fullmatch(program) or program == UNKNOWN_WORD) and words[1:3] == ["-m", "pip"]:
        return "pip", words[3:]
    return program, words[1:]


def _targets(program: str, arguments: list[str]) -> list[Target]:
    """Return where a program may create files."""
    operands = [word for word in arguments if not word.startswith("-")]
    if program in ("", "cd", "pushd", "popd", "sed") or _CREATE_NO_FILES.fullmatch(program):
        return [ANYWHERE] if program == "env" and arguments else []
    if arguments in (["--version"], ["-V"]):
        return []
    if _INSTALLERS.fullmatch(program):
        clones = "-e" in arguments and any(word.startswith("git+") for word in operands)
        return [ANYWHERE] if clones or _INSTALLS_ELSEWHERE & set(arguments) else []
    if program in ("cp", "mv", "ln") and len(operands) > 1 and not _option(arguments, "-t", "--target-directory"):
        return [operands[-1]]
    if program == "unzip":
        return [_option(arguments, "-d") or ANYWHERE]
    if program == "tar":
        return [_option(arguments, "-C", "--directory") or ANYWHERE]
    if program == "gdown":
        return [_option(arguments, "-O", "--output") or ANYWHERE]
    if program == "wget":
        return _downloads(arguments, operands)
    if program == "git" and arguments[:1] == ["clone"]:
        return _clone(operands)
    return [ANYWHERE]


def _option(arguments: Sequence[str], *flags: str) -> str:
    """Return the value of an option, or "" if it is not given."""
    for word, following in zip(arguments, [*arguments[1:], ""], strict=False):
        flag, _, value = word.partition("=")
        if flag in flags:
            return value or following
    return ""


def _downloads(arguments: list[str], operands: list[str]) -> list[Target]:
    """Return the files that wget creates."""
    if named := _option(arguments, "-O", "--output-document") or _option(arguments, "-P", "--directory-prefix"):
        return [named]
    if not all(_WGET_KEEPS_NAMES.fullmatch(word) for word in arguments):
        return [ANYWHERE]
    return [unquote(posixpath.basename(url.partition("#")[0])) for url in operands]


def _clone(operands: list[str]) -> list[Target]:
    """Return the folder that `git clone` creates. It is named after the repository, unless a name is given."""
    for index, word in enumerate(operands):
        if "://" in word or word.startswith("git@"):
            return [posixpath.basename(word.rstrip("/")).removesuffix(".git"), *operands[index + 1 :]]
    return [ANYWHERE]
