"""Makes Linux refuse writes outside the temporary folder, with Landlock. This also holds for compiled code."""

from __future__ import annotations

import os
import struct
import sys

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446  # the numbers of the system calls
_ASK_FOR_VERSION = 1
_PATH_BENEATH = 1
_NO_NEW_PRIVILEGES = 38
# The rights to write, remove, create and move files. Version 1 of Landlock cannot allow a move to another folder.
_CHANGES = 0b11_1111_1111_0010
_TRUNCATE = 1 << 14  # since version 3


def allow_writes_only_in(folder: str) -> bool:
    """Restrict this thread and all that it starts. Return whether the system can do that."""
    if sys.platform != "linux":
        return False
    try:
        import ctypes
    except ImportError:  # Python can be built without it
        return False
    libc = ctypes.CDLL(None)
    version = libc.syscall(_CREATE_RULESET, None, 0, _ASK_FOR_VERSION)
    if version < 2:
        return False
    rights = _CHANGES | (_TRUNCATE if version > 2 else 0)
    ruleset = libc.syscall(_CREATE_RULESET, struct.pack("=Q", rights), 8, 0)
    for allowed in (folder, "/dev", "/proc"):
        descriptor = os.open(allowed, os.O_PATH)
        libc.syscall(_ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights, descriptor), 0)
        os.close(descriptor)
    libc.prctl(_NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    return bool(libc.syscall(_RESTRICT_SELF, ruleset, 0) == 0)
