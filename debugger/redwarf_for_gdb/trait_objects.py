"""Gives Rust's `*object` a meaning. GDB would look for the virtual table among the host's variables."""

import re

import gdb
from redwarf_values.containers import decoder_for
from redwarf_values.rust_wrappers import trait_object

from .kinds import Type
from .memory import memory_symbol

# A string, or `*` before a path. After an operand, `*` multiplies.
DEREFERENCE = re.compile(r""""(?:\\.|[^"\\])*"|[\w)\]]\s*\*|\*\s*(?P<path>\$?\w+(?:::\w+|\.\w+|\[\w+\])*)""")


def followed(found: re.Match[str]) -> str:
    try:
        kind = gdb.parse_and_eval(found["path"]).type.strip_typedefs() if found["path"] else None
    except gdb.error:
        return found[0]
    is_object = kind is not None and memory_symbol(kind.objfile) and decoder_for(Type(kind)) is trait_object
    return f"$dynamic({found['path']})" if is_object else found[0]


def with_concrete_values(expression: str) -> str:
    return DEREFERENCE.sub(followed, expression)
