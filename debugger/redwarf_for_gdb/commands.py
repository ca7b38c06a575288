"""Runs GDB's own commands for the script."""

import gdb


def quietly(command: str) -> str:
    return gdb.execute(command, to_string=True)
