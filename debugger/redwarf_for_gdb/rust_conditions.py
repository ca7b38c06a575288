"""Has a condition on Rust code read as Rust, where no module was known when the breakpoint was set.

Each time code is loaded, GDB parses a condition in the language that was current then. A condition that is set anew is
parsed in the language of its place.
"""

import re

import gdb

from .commands import quietly
from .reruns import is_resolvable


def is_in_rust(point: gdb.Breakpoint) -> bool:
    return any(location.source and location.source[0].endswith(".rs") for location in point.locations)


def revive(point: gdb.Breakpoint) -> None:
    """GDB 13 leaves a breakpoint pending if its condition is not C, and will not say what the condition is."""
    listed = quietly(f"info breakpoints {point.number}")
    found = re.search(r"<PENDING> +(.* if .*)", listed)
    if not found or not is_resolvable(point):
        return
    places = gdb.decode_line(point.location or "")[1] or ()
    if not any(place.symtab and place.symtab.filename.endswith(".rs") for place in places):
        return
    gdb.write(f"redwarf: breakpoint {point.number} is in Rust, and is set again.\n")
    gdb.execute(f"with language rust -- {'tbreak' if point.temporary else 'break'} {found[1]}")
    again = gdb.breakpoints()[-1]
    again.ignore_count, again.commands = point.ignore_count, point.commands or ""
    point.delete()


def reparse(_event: gdb.NewObjFileEvent) -> None:
    for point in gdb.breakpoints():
        try:
            if point.location and point.pending and point.enabled and not point.condition:
                revive(point)
            elif point.location and point.condition and not point.pending and is_in_rust(point):
                point.condition = point.condition
        except gdb.error as error:
            gdb.write(f"redwarf: the condition of breakpoint {point.number}: {error}\n", gdb.STDERR)


def install() -> None:
    if gdb.convenience_variable("_redwarf_foreign_host") is not None:
        gdb.events.new_objfile.connect(reparse)
