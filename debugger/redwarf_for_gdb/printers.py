"""Picks the printer for a value."""

import gdb

from .classes import WholeObject, dynamic_object
from .containers import container_printer
from .enums import enum_printer, is_loose_enum
from .kinds import POINTER, STRUCT
from .memory import Memory, address_of, memory_symbol
from .pointers import pointer_printer
from .relay import is_widened, narrowed_printer


def find_printer(value):
    kind = value.type.strip_typedefs().unqualified()
    try:
        if is_widened(value, kind):
            return narrowed_printer(value)
        if kind.code not in (STRUCT, POINTER) or not memory_symbol(kind.objfile):
            return None
        memory = Memory(kind.objfile)
        if kind.code == POINTER:
            return pointer_printer(value, kind, memory)
        if is_loose_enum(value, kind):
            return enum_printer(value, kind)
        printer = container_printer(kind.name or "?")
        if printer:
            return printer(value, kind, memory)
        if gdb.parameter("print object") and not WholeObject.printing and value.address:
            whole = dynamic_object(address_of(value), kind, memory)
            return WholeObject(whole) if whole else None
    except (gdb.error, RuntimeError, TypeError):
        # Not constructed yet, or optimized out: the plain fields say more than an error would.
        pass
    return None
