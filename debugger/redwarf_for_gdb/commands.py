"""Runs GDB's own commands for the script."""

from __future__ import annotations

import os
import re

import gdb

# Under MI, GDB 18 captures what was meant for the front end: console text as C strings, and notifications.
MI_RECORD = re.compile(rb'(?m)^(?:[~&]"(?P<text>.*)"|=[a-z-]+,.*)\n')


def console_text(record: re.Match[bytes]) -> bytes:
    return (record["text"] or b"").decode("unicode_escape").encode("latin-1")


def quietly(command: str) -> str:
    """What the command would have printed at a prompt. Nothing else in the script may use `to_string`."""
    try:
        output = gdb.execute(command, to_string=True).encode()
    except UnicodeDecodeError as error:
        # The command has run. Source lines and paths come in any encoding.
        output = error.object
    return MI_RECORD.sub(console_text, output).decode(errors="replace")


def quoted(path: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", path) + '"'


def given_path(name: str) -> str | None:
    """What `pathForScript` in gdb.ts has set."""
    digits = gdb.convenience_variable(f"_redwarf_{name}")
    return None if digits is None else os.fsdecode(bytes.fromhex(digits.string()))
