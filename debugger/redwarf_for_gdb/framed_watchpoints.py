"""Keeps a watchpoint on a global whose address depends on the frame.

That is so where a frame gives the memory's base, or a side module's place in memory. GDB takes such a global for a
local, and deletes the watchpoint at once. So it is set again, with the address that it has now.
"""

from __future__ import annotations

import re

import gdb

from .memory import memory_symbol

COMMANDS = ("watch", "rwatch", "awatch")
NAME = re.compile(r"(?<![.>\w$'])[A-Za-z_][\w:]*")
# Such an expression means the same bytes for as long as the program runs.
FIXED_PLACE = re.compile(r"[\w:]+(\.\w+|\[\d+\])*")


def framed_global(name: str) -> gdb.Symbol | None:
    symbol = gdb.lookup_symbol(name)[0]
    if not (symbol and symbol.is_variable and symbol.needs_frame and memory_symbol(symbol.symtab.objfile)):
        return None
    outermost = (gdb.lookup_global_symbol(symbol.name), *gdb.lookup_static_symbols(symbol.name))
    return symbol if any(it and it.line == symbol.line for it in outermost) else None


class Rewatch(gdb.Command):
    """Used by redwarf, after a command that sets a watchpoint."""

    def __init__(self) -> None:
        super().__init__("maintenance redwarf-rewatch", gdb.COMMAND_MAINTENANCE)
        for command in COMMANDS:
            gdb.execute(f"define hookpost-{command}\nmaintenance redwarf-rewatch {command}\nend")

    def invoke(self, command: str, _from_tty: bool) -> None:
        points = gdb.breakpoints()
        expression = points[-1].expression if points else None
        if not expression or expression.startswith("-location") or not gdb.selected_inferior().pid:
            return
        point = points[-1]
        names = [name for name in NAME.findall(expression) if framed_global(name)]
        if not names:
            return
        number, ending = point.number, f" thread {point.thread}" if point.thread else ""
        ending += f" if {point.condition}" if point.condition else ""
        point.delete()
        for name in names:
            if gdb.parse_and_eval(name).address is None:
                raise gdb.GdbError(f'Watchpoint {number} deleted: {name} has no address here. Use "redwarf debug".')
        gdb.write(f"redwarf: the address of {names[0]} depends on the frame, so watchpoint {number} is set again.\n")
        gdb.execute(f"{command} {self.fixed(expression, names, number)}{ending}")

    def fixed(self, expression: str, names: list[str], number: int) -> str:
        if FIXED_PLACE.fullmatch(expression):
            return f"-location {expression}"

        def through_pointer(name: re.Match[str]) -> str:
            if name[0] not in names:
                return name[0]
            variable = f"{name[0].split(':')[-1]}_{number}"
            gdb.set_convenience_variable(variable, gdb.parse_and_eval(name[0]).address)
            return f"(*${variable})"

        return NAME.sub(through_pointer, expression)
