"""Deletes a watchpoint when the JIT code that it names is gone. GDB would fail an assertion on it."""

import re
from collections.abc import Iterator

import gdb


def objfiles_named(expression: str) -> Iterator[gdb.Objfile]:
    for name in re.findall(r"(?<![.>\w$])[A-Za-z_][\w:]*", expression):
        try:
            symbol = gdb.lookup_symbol(name)[0]
        except gdb.error:
            symbol = None
        symbol = symbol or gdb.lookup_global_symbol(name) or gdb.lookup_static_symbol(name)
        if symbol and symbol.symtab and not symbol.symtab.objfile.is_file:
            yield symbol.symtab.objfile


class OrphanedWatchpoints:
    def __init__(self) -> None:
        self.owners: dict[gdb.Breakpoint, set[gdb.Objfile]] = {}
        gdb.events.breakpoint_created.connect(self.note_owners)
        gdb.events.new_objfile.connect(self.on_objfile)
        gdb.events.free_objfile.connect(self.on_freed)

    def note_owners(self, point: gdb.Breakpoint) -> None:
        if point.expression:
            self.owners.setdefault(point, set()).update(objfiles_named(point.expression))

    def on_objfile(self, _event: gdb.NewObjFileEvent) -> None:
        """GDB has parsed each expression again, and may have found another copy of a name."""
        for point in gdb.breakpoints():
            self.note_owners(point)

    def on_freed(self, event: gdb.FreeObjFileEvent) -> None:
        for point in [point for point, owners in self.owners.items() if event.objfile in owners]:
            del self.owners[point]
            if point.is_valid():
                gdb.write(f"Watchpoint {point.number} deleted because its module is gone.\n")
                point.delete()
