"""Picks the printer for a value."""

from __future__ import annotations

from typing import Any

import gdb
from redwarf_values.containers import contents_of, decoder_for
from redwarf_values.model import UnknownLayout

from .enums import enum_printer, is_loose_enum
from .kinds import POINTER, REFERENCES, STRUCT, Type
from .memory import FAILURES, Memory, memory_symbol, size_at
from .methods import keep_from_guests
from .pointers import object_printer, pointer_printer
from .relay import is_widened, narrowed_printer
from .results import just_returned
from .shapes import fields_printer, nesting, printer_of
from .symbols import symbol_printer
from .toolchain import rust_printer

# GDB offers every value, and most are plain numbers.
OF_INTEREST = {POINTER, STRUCT, gdb.TYPE_CODE_ARRAY, *REFERENCES}


def guest_container(value: gdb.Value) -> gdb.Value | None:
    """An editor gets the children of a reference only from a printer for the reference."""
    plain = value.type.strip_typedefs()
    declared = plain.target() if plain.code in REFERENCES else value.type
    if declared.strip_typedefs().code not in (STRUCT, gdb.TYPE_CODE_ARRAY) or not memory_symbol(plain.objfile):
        return None
    if not decoder_for(Type(declared)):
        return None
    return value.referenced_value() if plain.code in REFERENCES else value


def container_printer(container: gdb.Value) -> Any:
    value = just_returned(container) or Memory(container.type.strip_typedefs().objfile).value_of(container)
    return printer_of(value, contents_of(value))


def before_others(value: gdb.Value) -> Any:
    """Other printers take a guest's pointer for the host's, and trust a container that is not initialized."""
    code = value.type.strip_typedefs().code
    if code == POINTER or code not in OF_INTEREST:
        return None
    try:
        container = guest_container(value)
        if container is None or container.is_optimized_out and not container.type.sizeof:
            return None
        is_usable = Memory(container.type.strip_typedefs().objfile).base == 0
    except FAILURES:
        return None
    try:
        printer = container_printer(container)
        return None if is_usable else printer
    except FAILURES as reason:
        is_left = is_usable and isinstance(reason, UnknownLayout) or not has_other_printer(container)
        return None if is_left else fields_printer(container)


def has_other_printer(value: gdb.Value) -> bool:
    """GDB's own form of the fields is the better one."""
    owners: list[Any] = [*gdb.objfiles(), gdb.current_progspace(), gdb]
    finders = (it for owner in owners for it in owner.pretty_printers if it not in (before_others, find_printer))
    try:
        return any(getattr(finder, "enabled", True) and finder(value) for finder in finders)
    except Exception:
        return True


def find_printer(value: gdb.Value) -> Any:
    kind = value.type.strip_typedefs().unqualified()
    if kind.code not in OF_INTEREST:
        return None
    try:
        if is_widened(value, kind):
            return narrowed_printer(value)
        if not memory_symbol(kind.objfile):
            return None
        if kind.code == POINTER:
            memory = Memory(kind.objfile)
            return pointer_printer(value, kind, memory) or symbol_printer(value, memory)
        try:
            container = guest_container(value)
            if container is not None:
                return container_printer(container)
        except UnknownLayout:
            pass
        if kind.code != STRUCT:
            return None
        if is_loose_enum(value, kind):
            return enum_printer(value, kind)
        memory = Memory(kind.objfile)
        if gdb.parameter("print object") and (whole := object_printer(memory.value_of(value))):
            return whole
        return rust_printer(value, kind.name or "") if memory.base == 0 else None
    except (*FAILURES, TypeError, IndexError):
        # Not constructed yet, or optimized out: the plain fields say more than an error would.
        return None


def forget(_event: object) -> None:
    nesting.forget()
    size_at.cache_clear()


def come_first(_event: object = None) -> None:
    """GDB asks the printers of each file in turn, and the global ones last."""
    objfiles: list[Any] = gdb.objfiles()
    if objfiles and before_others not in objfiles[0].pretty_printers:
        objfiles[0].pretty_printers.insert(0, before_others)
    for objfile in objfiles:
        for matcher in objfile.xmethods:
            keep_from_guests(matcher)
