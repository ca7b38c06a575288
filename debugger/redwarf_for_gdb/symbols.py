"""Names the variable that a pointer leads into, as `<table+8>`. GDB would look among the host's symbols."""

from __future__ import annotations

import bisect
import functools

import gdb
import redwarf_session

from .memory import Memory
from .pointers import History
from .shapes import Shown

# GDB puts no type before a pointer to these.
TEXT = ("char", "wchar_t", "char16_t", "char32_t")


@functools.cache
def symbols_of(objfile: gdb.Objfile) -> tuple[list[int], list[tuple[int, int, str]]]:
    """The addresses, in order, and with each the size and the name."""
    frame = gdb.selected_frame()
    source = frame.find_sal().symtab
    if not source or source.objfile != objfile:
        raise gdb.error("only a frame of its own tells the session which module is meant")
    symbols = redwarf_session.ask("symbols", tid=gdb.selected_thread().ptid[1], pc=frame.pc())
    return [address for address, _, _ in symbols], symbols


def label(address: int, memory: Memory) -> str | None:
    addresses, symbols = symbols_of(memory.objfile)
    position = bisect.bisect_right(addresses, address) - 1
    start, size, name = symbols[position] if position >= 0 else (0, 0, "")
    if not name or address >= start + max(size, 1):
        return None
    return f"<{memory.demangled(name)}{f'+{address - start}' if address > start else ''}>"


def symbol_printer(value: gdb.Value, memory: Memory) -> Shown | None:
    """An editor could not open a pointer that has a printer."""
    if not gdb.convenience_variable("_redwarf_names_pointers") or not int(value):
        return None
    name = label(int(value), memory)
    if not name:
        return None
    options = gdb.print_options()  # type: ignore[attr-defined]
    is_function = value.type.strip_typedefs().target().strip_typedefs().code == gdb.TYPE_CODE_FUNC
    if options.get("format") or not options["address"] or is_function:
        return None
    prefix = History.type_prefix(value)
    is_text = value.type.code == gdb.TYPE_CODE_PTR and value.type.target().unqualified().name in TEXT
    number, *text = value.format_string(raw=True).split(" ", 1)
    return Shown(" ".join([number if is_text else prefix + number, name, *text]))
