"""GDB's types, as the model of guest values sees them."""

import re
from typing import Optional

import gdb
from redwarf_values import model

STRUCT, POINTER = gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_PTR
REFERENCES = (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF)


def is_rebased_array(kind: gdb.Type) -> bool:
    """Without the relay, a pointer in memory leads to an array of one, which adds the memory's base to its address."""
    return kind.code == gdb.TYPE_CODE_ARRAY and kind.dynamic and kind.range() == (0, 0)


def original(kind: gdb.Type) -> gdb.Type:
    """For the same purpose, a structure is copied without its name, under an alias that has it."""
    plain = kind.strip_typedefs()
    if is_rebased_array(plain):
        return plain.target()
    is_copy = plain.code == STRUCT and plain.dynamic and not plain.name
    return gdb.lookup_type(re.sub(r"^((const|volatile) )+", "", kind.name)) if is_copy and kind.name else kind


class Type(model.Type):
    def __init__(self, native: gdb.Type) -> None:
        self.native, self.plain = native, native.strip_typedefs().unqualified()
        self.name, self.size = self.plain.name or "", self.plain.sizeof
        self.members = self.plain.fields() if self.plain.code in (STRUCT, gdb.TYPE_CODE_UNION) else []

    def fields(self) -> list[model.Field]:
        placed = ((field, getattr(field, "bitpos", None)) for field in self.members)
        return [model.Field(it.name or "", at // 8, Type(it.type)) for it, at in placed if at is not None and it.type]

    def bases(self) -> list[model.Type]:
        return [Type(field.type) for field in self.members if field.is_base_class and field.type]

    def target(self) -> Optional[model.Type]:
        return Type(original(self.plain.target())) if self.plain.code in (POINTER, *REFERENCES) else None

    def argument(self, index: int) -> model.Type:
        return Type(self.plain.template_argument(index))
