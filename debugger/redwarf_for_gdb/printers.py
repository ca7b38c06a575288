"""Picks the printer for a value."""

from typing import Any

import gdb
from redwarf_values.containers import decoder_for

from .enums import enum_printer, is_loose_enum
from .kinds import POINTER, STRUCT
from .memory import FAILURES, Memory, memory_symbol
from .pointers import WholeObject, dynamic_object, pointer_printer
from .relay import is_widened, narrowed_printer
from .shapes import printer_of


def find_printer(value: gdb.Value) -> Any:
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
        if decode := decoder_for(kind.name or ""):
            return printer_of(decode(memory.value_of(value)))
        if gdb.parameter("print object") and not WholeObject.printing:
            whole = dynamic_object(memory.value_of(value))
            return whole and WholeObject(whole)
    except (*FAILURES, TypeError, IndexError):
        # Not constructed yet, or optimized out: the plain fields say more than an error would.
        pass
    return None
