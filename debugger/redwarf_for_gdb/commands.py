"""Runs GDB's own commands for the script."""

from __future__ import annotations

import os
import re

import gdb


def quietly(command: str) -> str:
    return gdb.execute(command, to_string=True)


def quoted(path: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", path) + '"'


def given_path(name: str) -> str | None:
    """What `pathForScript` in gdb.ts has set."""
    digits = gdb.convenience_variable(f"_redwarf_{name}")
    return None if digits is None else os.fsdecode(bytes.fromhex(digits.string()))
