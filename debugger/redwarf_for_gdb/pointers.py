"""Function pointers, and the text behind a pointer in memory."""

import functools

import gdb

from .classes import dynamic_object
from .kinds import demangled, is_rebased_array, pointee_type
from .memory import address_of, memory_symbol
from .shapes import Shown


@functools.lru_cache(maxsize=None)
def function_names(objfile):
    """By table index. The enumeration is in the same unit as the memory."""
    unit = memory_symbol(objfile).symtab
    symbols = (symbol for block in (unit.static_block(), unit.global_block()) for symbol in block)
    table = next((symbol.type for symbol in symbols if symbol.name == "__wasm_table"), None)
    return {field.enumval: field.name.replace("wasm.", "", 1) for field in table.fields()} if table else {}


def c_string(address):
    """As GDB prints it after a pointer, with its limits and escapes. The architecture's types have 8-byte pointers."""
    host_unit = gdb.selected_inferior().architecture().integer_type(8, False)
    return gdb.Value(address).cast(host_unit.pointer()).format_string(raw=True, format="s").split(" ", 1)[1]


class History:
    """GDB puts a pointer's type before it when it stands alone, unless a printer takes it over."""

    seen = 0

    @classmethod
    def type_prefix(cls, value):
        """`print` and `finish` add their value to the history just before they show it."""
        is_new, cls.seen = gdb.history_count() > cls.seen, gdb.history_count()
        stands_alone = is_new and gdb.history(0).type == value.type and gdb.history(0) == value
        return f"({value.type}) " if stands_alone else ""


def pointer_printer(value, kind, memory):
    address = int(value)
    if address == 0:
        return None
    direct = kind.target().strip_typedefs()
    if direct.code == gdb.TYPE_CODE_FUNC:
        name = function_names(memory.objfile).get(address)
        return name and Shown(f"{History.type_prefix(value)}{address:#x} <{demangled(name)}>")
    target = pointee_type(kind).strip_typedefs()
    if is_rebased_array(direct) and target.name in ("char", "signed char", "unsigned char"):
        return Shown(f"{address:#x} {c_string(memory.locate(value))}")
    whole = gdb.parameter("print object") and dynamic_object(memory.locate(value), target, memory)
    return Shown(f"({whole.type} *) {address + address_of(whole) - memory.locate(value):#x}") if whole else None
