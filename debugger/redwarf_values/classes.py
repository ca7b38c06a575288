"""C++ dynamic types, from the guest's virtual tables (Itanium C++ ABI, 2.5.2 and 2.9.5)."""

from .model import Memory, Type, Unavailable, Value

MAX_NAME = 4096


def read_name(memory: Memory, address: int) -> str:
    name = b""
    while b"\0" not in name and len(name) < MAX_NAME:
        name += memory.read(address + len(name), 16 - (address + len(name)) % 16)
    return name.split(b"\0")[0].decode("latin-1")


def derives_from(kind: Type, ancestor: Type) -> bool:
    return any(base.name == ancestor.name or derives_from(base, ancestor) for base in kind.bases())


def whole_object(part: Value) -> Value:
    """The object of another class that this one is a base of. It takes run-time type information."""
    memory = part.memory
    table = memory.word(part.address)
    to_top, type_info = memory.word(table, -2, signed=True), memory.word(table, -1)
    name = type_info and memory.demangled(f"_ZTS{read_name(memory, memory.word(type_info, 1))}")
    for whole in memory.types_named(name.replace("typeinfo name for ", "", 1)) if name else []:
        if derives_from(whole, part.type):
            return part.part(to_top, whole)
    raise Unavailable("the object has no other class")
