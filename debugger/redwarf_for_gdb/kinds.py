"""Small helpers over GDB's types and names."""

import re

import gdb


STRUCT, POINTER = gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_PTR
REFERENCES = (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF)


def member(value, *names):
    """The first member with one of these names, however deep: libraries wrap their fields anew in each release."""
    queue = [value]
    for outer in queue:
        for field in outer.type.strip_typedefs().fields():
            if field.name in names:
                return outer[field]
            if hasattr(field, "bitpos") and field.type.strip_typedefs().code in (STRUCT, gdb.TYPE_CODE_UNION):
                queue.append(outer[field])
    raise gdb.error(f"{value.type} has no member {names[0]}")


def has_vtable(kind):
    return kind.code == STRUCT and any(
        (field.name or "").startswith("_vptr") or (field.is_base_class and has_vtable(field.type.strip_typedefs()))
        for field in kind.fields()
    )


def is_rebased_array(kind):
    """Without the relay, a pointer in memory leads to an array of one, which adds the memory's base to its address."""
    return kind.code == gdb.TYPE_CODE_ARRAY and kind.dynamic and kind.range() == (0, 0)


def pointee_type(pointer_type):
    target = pointer_type.strip_typedefs().target()
    plain = target.strip_typedefs()
    if is_rebased_array(plain):
        return plain.target()
    # A structure is copied without its name for the same purpose, under an alias that has it.
    if plain.code == STRUCT and plain.dynamic and not plain.name and has_vtable(plain):
        return gdb.lookup_type(re.sub(r"^((const|volatile) )+", "", target.name))
    return target


def demangled(symbol):
    if not re.fullmatch(r"_[ZR][\w$.]+", symbol):
        return symbol
    language = "rust" if re.search(r"^_R|17h[0-9a-f]{16}E$", symbol) else "c++"
    name = gdb.execute(f"demangle -l {language} {symbol}", to_string=True).splitlines()[-1]
    return re.sub(r"::h[0-9a-f]{16}$", "", name)
