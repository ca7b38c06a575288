"""C++ dynamic types. GDB looks for 8-byte virtual tables among the host's symbols."""

import struct

import gdb

from .kinds import POINTER, REFERENCES, demangled, has_vtable
from .memory import Memory, address_of, value_at


def dynamic_object(address, kind, memory):
    """The whole object that this one is part of, if its class is another (Itanium C++ ABI, 2.5.2 and 2.9.5)."""
    if not has_vtable(kind):
        return None
    table = memory.base + memory.word(address)
    to_top, type_info = struct.unpack("<iI", memory.read(table - 8, 8))
    if not type_info:
        return None
    mangled = read_name(memory.base + memory.word(memory.base + type_info + 4), memory)
    whole = gdb.lookup_type(demangled(f"_ZTS{mangled}").replace("typeinfo name for ", "", 1))
    return None if whole.name == kind.name else value_at(address + to_top, whole)


def read_name(address, memory):
    name = b""
    while b"\0" not in name and len(name) < 4096:
        name += memory.read(address + len(name), 16 - (address + len(name)) % 16)
    return name.split(b"\0")[0].decode("latin-1")


class WholeObject:
    """GDB also offers us each base class of the object that we print, and those must stay what they are."""

    printing = False

    def __init__(self, whole):
        self.whole = whole

    def to_string(self):
        WholeObject.printing = True
        try:
            return f"({self.whole.type}) {self.whole.format_string(actual_objects=False)}"
        finally:
            WholeObject.printing = False


class Dynamic(gdb.Function):
    """$dynamic(OBJECT): the whole C++ object behind a guest's pointer, reference or object, with its dynamic type."""

    def invoke(self, value):
        if value.type.strip_typedefs().code in (POINTER, *REFERENCES):
            value = value.referenced_value()
        kind = value.type.strip_typedefs()
        return dynamic_object(address_of(value), kind, Memory(kind.objfile)) or value
