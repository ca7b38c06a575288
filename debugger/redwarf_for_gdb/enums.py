"""Rust's enums outside memory. GDB 13 takes the wrong variant's fields there, and may crash on them."""

import re

import gdb

from .commands import quietly
from .shapes import Shown


def is_loose_enum(value: gdb.Value, kind: gdb.Type) -> bool:
    """In memory, GDB has already cut the type down to the tag and one variant."""
    fields = kind.fields()
    return len(fields) > 2 and fields[0].artificial and not fields[0].name and value.address is None


def variant_name(kind: gdb.Type, tag: gdb.Value) -> str:
    """Python cannot see which tag means what. Field access can, in a value with no gaps, and its error tells."""
    contents = (int(tag) % 256**tag.type.sizeof) << (kind.fields()[0].bitpos or 0)
    gdb.set_convenience_variable("_redwarf_enum", gdb.Value(contents.to_bytes(kind.sizeof, "little"), kind))
    try:
        quietly("with language rust -- output $_redwarf_enum.99999")
    except gdb.error as error:
        return re.findall(r"variant .*::(\w+)(?:,| with|$)", str(error))[0]
    raise gdb.error("the variant is not known")


def enum_printer(value: gdb.Value, kind: gdb.Type) -> Shown:
    tag = value[kind.fields()[0]]
    # Any GDB would take a tag that is gone for 0.
    if tag.is_optimized_out:
        return Shown("<optimized out>")
    name = variant_name(kind, tag)
    variant = value[kind[name]]
    shown = {field.name: variant[field].format_string() for field in variant.type.fields()}
    members = ", ".join(text if "__0" in shown else f"{field}: {text}" for field, text in shown.items())
    return Shown(f"{kind.name}::{name}" + (f"({members})" if "__0" in shown else members and f"{{{members}}}"))
