"""Rust's own printers, for the types that have no decoder or that a later release builds differently."""

from __future__ import annotations

import functools
import importlib
import os
import re
import sys
from typing import Any

import gdb


def ask_rustc(*arguments: str) -> str:
    """Not in the working folder, where a file could name any program as the toolchain."""
    import subprocess

    try:
        return subprocess.run(["rustc", *arguments], cwd="/", capture_output=True, text=True, timeout=10).stdout.strip()
    except subprocess.SubprocessError as error:
        raise OSError from error


@functools.cache
def printers_of(producer: str) -> Any:
    """Only the compiler that built the unit knows its layouts."""
    try:
        version = ask_rustc("--version").replace("rustc", "rustc version", 1)
        if not version or f"({version})" not in producer:
            return None
        sys.path.append(os.path.join(ask_rustc("--print", "sysroot"), "lib/rustlib/etc"))
        return importlib.import_module("gdb_lookup").printer
    except (OSError, ImportError, AttributeError):
        return None


def rust_printer(value: gdb.Value, name: str) -> Any:
    """They follow pointers as they are, so they are right only where every address is the guest's."""
    symtab = re.match("(alloc|core|std)::(?!__)", name) and gdb.selected_frame().find_sal().symtab
    producer = symtab and symtab.producer or ""
    printer = "rustc version" in producer and printers_of(producer)
    return printer(value) if printer else None
