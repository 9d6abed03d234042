"""Works out the encoding in which the Python of a run opens a text file, if the code does not name one."""

from __future__ import annotations

import codecs
import locale
import os
import re
import sys
from collections.abc import Callable
from functools import lru_cache

from detcheck.core.encoding import DEFAULT_ENCODING, UTF8, TextEncoding
from detcheck.core.environment import Environment
from detcheck.core.launch import Launch
from detcheck.environment.sources import source_of
from detcheck.utils.patterns import regex
from detcheck.utils.records import replace

Variables = Callable[[str], str | None]

_LOCALE_VARIABLES = ("LC_ALL", "LC_CTYPE", "LANG")  # the first that is set decides
_ASCII = bytes(range(128))
_LOCALE_NAME = regex(r"\w[\w.@-]*", re.ASCII)
# A call of open() with a constant encoding, or in binary mode. YAML and JSON parsers decode bytes as UTF-8.
_EXPLICIT_OPEN = regex(r"""\bopen\(.*(?:encoding\s*=\s*['"]([\w-]+)|['"]rb['"])""")


def locale_encoding(environment: Environment, launch: Launch) -> TextEncoding:
    """Return the default encoding of a run. It is certain if the run is on this machine, or if the command sets it."""
    is_elsewhere = _is_on_another_machine(environment, launch)
    variable: Variables = launch.variables.get if is_elsewhere else environment.variable
    if _is_in_utf8_mode(environment, launch, variable):
        return DEFAULT_ENCODING
    if sys.platform == "win32" and not is_elsewhere:
        encoding = TextEncoding(_codec(f"cp{windows_code_page()}"), "the Windows code page")
    else:
        encoding = _posix_encoding(environment, launch, variable)
    is_set_by_command = encoding.origin.partition("=")[0] in launch.variables
    # Without an environment, the run is often on a server or in WSL, where the encoding is UTF-8.
    is_likely = bool(environment.folder) or is_set_by_command or encoding.name == UTF8
    return replace(encoding, is_certain=encoding.is_certain and is_likely and not is_elsewhere)


@lru_cache(maxsize=32)  # like `source_of`
def reader_encoding(environment: Environment, file: str) -> TextEncoding:
    """Return the encoding in which the code in a file, such as "pycocotools/coco.py", opens a text file.

    That is the one of the locale, unless the user has edited the code to name one, as most forum answers advise.
    """
    if found := _EXPLICIT_OPEN.search(source_of(environment, file)):
        return TextEncoding(_codec(found[1] or UTF8), file)
    return environment.encoding


def windows_code_page() -> int:
    """Return the code page of this machine. The locale module hides it if detcheck itself runs in UTF-8 mode."""
    import ctypes

    return int(ctypes.windll.kernel32.GetACP())  # type: ignore[attr-defined, unused-ignore]


def installed_encoding(locale_name: str) -> str | None:
    """Return the encoding of a locale, or None if this machine does not have that locale."""
    if sys.platform == "win32" or not _LOCALE_NAME.fullmatch(locale_name):
        return None
    own = locale.setlocale(locale.LC_CTYPE)
    try:
        locale.setlocale(locale.LC_CTYPE, locale_name)
        return locale.nl_langinfo(locale.CODESET)
    except locale.Error:
        return None
    finally:
        locale.setlocale(locale.LC_CTYPE, own)


def _is_on_another_machine(environment: Environment, launch: Launch) -> bool:
    if launch.path_map:
        return True
    if environment.folder is None:
        return bool(launch.interpreter and os.path.dirname(launch.interpreter))
    # WSL and Windows can see each other's files.
    has_windows_layout = os.path.isdir(os.path.join(environment.folder, "Lib", "site-packages"))
    return has_windows_layout != (sys.platform == "win32")


def _is_in_utf8_mode(environment: Environment, launch: Launch, variable: Variables) -> bool:
    if mode := variable("PYTHONUTF8"):
        return mode != "0"
    is_this_process = environment.folder == sys.prefix and not launch.interpreter
    return bool(environment.has("python>=3.15") or (is_this_process and sys.flags.utf8_mode))


def _posix_encoding(environment: Environment, launch: Launch, variable: Variables) -> TextEncoding:
    names = [name for name in _LOCALE_VARIABLES if variable(name)]
    if "LC_CTYPE" in names and "LC_CTYPE" not in launch.variables and _has_replaced_c_locale():
        names.remove("LC_CTYPE")
    if not names:
        return _c_locale_encoding(environment, variable, "the C locale")
    value = variable(names[0]) or ""
    origin = f"{names[0]}={value}"
    if value in ("C", "POSIX"):
        return _c_locale_encoding(environment, variable, origin)
    written = value.partition("@")[0].rpartition(".")[2]
    if written.lower() in ("utf-8", "utf8"):
        return DEFAULT_ENCODING
    if installed := installed_encoding(value):
        return TextEncoding(_codec(installed), origin)
    if "LOCPATH" in launch.variables:  # the run finds locales that detcheck does not
        return TextEncoding(_codec(written), origin)
    if environment.folder and not _is_on_another_machine(environment, launch):
        return _c_locale_encoding(environment, variable, f"{origin}, which is not installed")
    return TextEncoding(_codec(written), origin, is_certain=False)


def _has_replaced_c_locale() -> bool:
    """Return whether LC_CTYPE was set by detcheck's own Python, which does that if it starts in the C locale."""
    return bool(sys.flags.utf8_mode) and os.environ.get("LC_CTYPE") == "C.UTF-8"


def _c_locale_encoding(environment: Environment, variable: Variables, origin: str) -> TextEncoding:
    """Since 3.7, Python uses UTF-8 in the C locale, unless both of its ways to do that are turned off."""
    keeps_locale = variable("LC_ALL") or variable("PYTHONCOERCECLOCALE") == "0"
    if environment.has("python<3.7") or (variable("PYTHONUTF8") == "0" and keeps_locale):
        return TextEncoding("ascii", origin)
    return DEFAULT_ENCODING


def _codec(name: str) -> str:
    """Return Python's own name for an encoding, or that of UTF-8 if no locale can have that encoding."""
    try:
        keeps_ascii = _ASCII.decode().encode(name) == _ASCII
    except (LookupError, ValueError):
        return UTF8
    return codecs.lookup(name).name if keeps_ascii else UTF8
