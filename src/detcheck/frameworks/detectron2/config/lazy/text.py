"""The text of a LazyConfig file. Python reads a script as UTF-8, but `LazyConfig.load` uses the locale's encoding."""

from __future__ import annotations

import codecs
from collections.abc import Iterator

from detcheck.config.files import config_encoding, first_bytes
from detcheck.config.nodes import ConfigError
from detcheck.core.encoding import USE_UTF8_MODE, UTF8, TextEncoding, decoding_failure
from detcheck.core.environment import Environment
from detcheck.core.errors import Unknown
from detcheck.core.finding import Finding
from detcheck.core.place import Place
from detcheck.environment.locales import reader_encoding
from detcheck.frameworks.detectron2.outcomes import OUTCOMES
from detcheck.rules.config.encodings import misread_text
from detcheck.utils.patterns import regex

_DEFINES_MODEL = regex(rb"(?m)^(?:model\b|dataloader\b|from .* import .*\b(?:model|dataloader)\b)")
_ONLY_IN_A_SCRIPT = regex(rb"\b(?:get_cfg|instantiate|launch)\(")
# A docstring, a comment, or the content of a string.
_TOKEN = regex(r"""["]{3}(?s:.*?)"{3}|#.*|"([^"\n]*)"|'([^'\n]*)'""")


def require_readable(path: str, environment: Environment) -> None:
    """Raise `Unknown` for a LazyConfig file that the run may load, but that is not valid as a Python file."""
    code = first_bytes(path)
    if code.isascii() or not _DEFINES_MODEL.search(code) or _ONLY_IN_A_SCRIPT.search(code):
        return
    encoding = _encoding(environment)
    if config_encoding(path, encoding) != UTF8 and decoding_failure(path, UTF8):
        reason = f"it is in {encoding}, and detcheck reads Python code only in UTF-8"
        raise Unknown(reason, step=f"save it as UTF-8, and {USE_UTF8_MODE}")


def check_text(path: str, environment: Environment) -> Iterator[Finding]:
    """Yield a finding if `LazyConfig.load` misreads a file. Raises `ConfigError` if it fails on its text."""
    code = first_bytes(path)
    if code.startswith(codecs.BOM_UTF8):
        message = "the file starts with a byte order mark"
        error = "SyntaxError: Config file has syntax error!"
        raise ConfigError(Place(path, 1), message, error, "save it as UTF-8 without a BOM")
    if code.isascii():
        return
    encoding = _encoding(environment)
    tokens = _TOKEN.findall(code.decode(config_encoding(path, encoding), "replace"))
    yield from misread_text(path, encoding, (double or single for double, single in tokens), OUTCOMES)


def _encoding(environment: Environment) -> TextEncoding:
    return reader_encoding(environment, "detectron2/config/lazy.py")
