"""GDB's types, as the model of guest values sees them."""

import re
from contextlib import suppress
from typing import Optional

import gdb
from redwarf_values import model

STRUCT, POINTER = gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_PTR
INTEGERS = (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR, gdb.TYPE_CODE_BOOL, gdb.TYPE_CODE_ENUM)
REFERENCES = (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF)


def bare_name(kind: gdb.Type) -> str:
    return re.sub(r"\b(const|volatile)\b", "", kind.unqualified().name or "").strip()


def is_rebased_array(kind: gdb.Type) -> bool:
    """Without the relay, a pointer in memory may lead to an array of one, which adds the memory's base."""
    plain = kind.strip_typedefs()
    if plain.code != gdb.TYPE_CODE_ARRAY or plain.range() != (0, 0):
        return False
    # GDB 18 has already applied the location in the type of a pointer's value. The array is named after its element.
    return plain.dynamic or bare_name(kind) == bare_name(plain.target()) != ""


def boxed_scalar(kind: gdb.Type) -> Optional[gdb.Type]:
    """For the same purpose a scalar lies in a nameless structure."""
    plain = kind.strip_typedefs()
    fields = plain.fields() if plain.code == STRUCT and not plain.name else []
    return fields[0].type if len(fields) == 1 and fields[0].name == "__value" else None


def is_rebased_copy(kind: gdb.Type) -> bool:
    """And a structure is copied without its name, under an alias."""
    plain = kind.strip_typedefs()
    return plain.code == STRUCT and plain.dynamic and not plain.name


def outline(kind: gdb.Type) -> list[object]:
    plain = kind.strip_typedefs()
    return [plain.sizeof, *((it.name, it.bitpos) for it in plain.fields() if hasattr(it, "bitpos"))]


def original(kind: gdb.Type) -> gdb.Type:
    """The alias has the name without its scope, so what is found by that name may be another type."""
    plain = kind.strip_typedefs()
    if is_rebased_array(kind):
        return plain.target()
    if scalar := boxed_scalar(kind):
        return scalar
    if plain.code == STRUCT and not plain.name and kind.name:
        name = re.sub(r"^((const|volatile) )+", "", kind.name)
        for scope in ("", "std::__2::", "std::__1::"):
            with suppress(gdb.error, TypeError):
                if outline(found := gdb.lookup_type(scope + name)) == outline(kind):
                    return found
    return kind


class Type(model.Type):
    def __init__(self, native: gdb.Type) -> None:
        plain = native.strip_typedefs()
        self.native = original(native) if plain.code == STRUCT and not plain.name else native
        self.plain = self.native.strip_typedefs().unqualified()
        self.name, self.size = self.plain.name or "", self.plain.sizeof
        self.is_integer = self.plain.code in INTEGERS

    def members(self) -> list[gdb.Field]:
        return self.plain.fields() if self.plain.code in (STRUCT, gdb.TYPE_CODE_UNION) else []

    def read_fields(self) -> list[model.Field]:
        placed = ((field, getattr(field, "bitpos", None)) for field in self.members())
        return [model.Field(it.name or "", at // 8, Type(it.type)) for it, at in placed if at is not None and it.type]

    def bases(self) -> list[model.Type]:
        return [Type(field.type) for field in self.members() if field.is_base_class and field.type]

    def target(self) -> Optional[model.Type]:
        return Type(original(self.plain.target())) if self.plain.code in (POINTER, *REFERENCES) else None

    def element(self) -> Optional[tuple[model.Type, int]]:
        is_array = self.plain.code == gdb.TYPE_CODE_ARRAY
        return (Type(self.plain.target()), self.plain.range()[1] + 1) if is_array else None

    def enumerators(self) -> dict[int, str]:
        return {field.enumval: field.name for field in self.plain.fields()}

    def argument(self, index: int) -> model.Type:
        try:
            return Type(self.plain.template_argument(index))
        except RuntimeError:
            return super().argument(index)
