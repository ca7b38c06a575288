"""A guest's function pointer is a slot in its table, and GDB takes a function's name for the address of its code.

GDB refuses to compare or assign the two, and no script has a say in that. So `print`, `set variable` and conditions get
the slot in place of the name.
"""

from __future__ import annotations

import contextlib
import re

import gdb
from redwarf_session import ask
from redwarf_values.model import Unavailable

from .commands import quietly
from .memory import FAILURES, memory_symbol
from .pointers import function_names

NAME = r"&?\s*(?P<name>[A-Za-z_]\w*(?:::\w+)*)(?!\s*[\w(.\[:]|\s*->)"
LITERAL = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""
OPERAND = re.compile(rf"{LITERAL}|(?<![\w$.>:&]){NAME}")
COMPARISON = r"[=!]="
ASSIGNMENT = re.compile(rf"(?P<place>[^=]*[^=!<>\s])\s*=\s*{NAME}\s*")
# No pointer has this value.
NO_SLOT = -1


def thread_id() -> int:
    thread = gdb.selected_thread()
    if thread is None:
        raise Unavailable("the program is not running")
    return thread.ptid[1]


def guest_function(name: str, block: gdb.Block | None = None) -> gdb.Symbol | None:
    with contextlib.suppress(gdb.error):
        symbol = (gdb.lookup_symbol(name, block) if block else gdb.lookup_symbol(name))[0]
        return symbol if symbol and symbol.is_function and memory_symbol(symbol.symtab.objfile) else None
    return None


def find_slot(address: int) -> int | None:
    """An engine that tells the session nothing leaves only the names in the table."""
    with contextlib.suppress(Unavailable):
        found: int | None = ask("slot", tid=thread_id(), pc=address)
        return found
    block = gdb.block_for_pc(address)
    symbol = block and block.function
    if not symbol or not memory_symbol(symbol.symtab.objfile):
        raise Unavailable("that is no function of the program")
    namesakes = [*gdb.lookup_static_symbols(symbol.name), symbol.symtab.objfile.lookup_global_symbol(symbol.name)]
    own = [it for it in namesakes if it and it.symtab.objfile == symbol.symtab.objfile]
    if sum(it.linkage_name == symbol.linkage_name for it in own) > 1:
        raise Unavailable(f"several functions are called {symbol.name}, and this engine does not tell them apart")
    names = function_names(symbol.symtab.objfile)
    return next((slot for slot, name in names.items() if name == symbol.linkage_name), None)


def slot_of(address: int) -> int:
    slot = find_slot(address)
    if slot is None:
        raise Unavailable("the program never takes that function's address, so no pointer to it exists")
    return slot


class Pointer(gdb.Function):
    """$pointer(FUNCTION): the value that the program's pointers to a function have."""

    def invoke(self, *arguments: gdb.Value) -> int:
        function, *missing = arguments
        address = int(function.address or 0 if function.type.code == gdb.TYPE_CODE_FUNC else function)
        try:
            slot = find_slot(address) if missing else slot_of(address)
        except FAILURES as reason:
            raise gdb.GdbError(str(reason)) from None
        return int(missing[0]) if slot is None else slot


def with_slots(expression: str, block: gdb.Block | None = None) -> str:
    """With the functions that are being compared as slots."""

    def replace(found: re.Match[str]) -> str:
        before, after = expression[: found.start()], expression[found.end() :]
        is_compared = re.search(rf"{COMPARISON}\s*$", before) or re.match(rf"\s*{COMPARISON}", after)
        is_function = found["name"] and is_compared and guest_function(found["name"], block)
        return f"$pointer({found['name']}, {NO_SLOT})" if is_function else found[0]

    return OPERAND.sub(replace, expression)


def fails_on_sizes(expression: str) -> bool:
    """A comparison with the address of code, such as `$pc == main`, works as it is. This has no side effects."""
    # There GDB has nothing to object to, and would just find them unequal.
    if gdb.convenience_variable("_redwarf_has_machine"):
        return not re.search(r"\$(pc|[er]ip)\b", expression)
    try:
        quietly(f"output sizeof({expression})")
    except gdb.error as error:
        return "Invalid type combination" in str(error)
    return False


def with_pointers(expression: str) -> str:
    assignment = ASSIGNMENT.fullmatch(expression)
    if assignment and guest_function(assignment["name"]) and not assignment["place"].lstrip().startswith("$"):
        return f"{assignment['place']} = $pointer({assignment['name']})"
    compared = with_slots(expression) if re.search(COMPARISON, expression) else expression
    return compared if compared != expression and fails_on_sizes(expression) else expression


def mend_conditions(_event: object = None) -> None:
    for point in gdb.breakpoints():
        condition = point.condition or ""
        if point.location and re.search(COMPARISON, condition) and "$" not in condition and point.locations:
            with contextlib.suppress(gdb.error, RuntimeError):
                compared = with_slots(condition, gdb.block_for_pc(point.locations[0].address))
                if compared != condition:
                    point.condition = compared


def entry_in_slot(slot: int) -> str | None:
    """As the operand of `break`."""
    frame = gdb.selected_frame()
    with contextlib.suppress(Unavailable):
        entry = ask("entry", tid=thread_id(), pc=frame.pc(), slot=slot)
        return f"*{entry:#x}" if entry else None
    source = frame.find_sal().symtab
    name = function_names(source.objfile).get(slot) if source and memory_symbol(source.objfile) else None
    return f"*'{name}'" if name and re.fullmatch(r"[\w$.]+", name) else None


def move_to_code(point: gdb.Breakpoint) -> None:
    """`break *pointer` has made a breakpoint at a slot's number."""
    if not (point.location or "").startswith("*") or not point.locations or not gdb.selected_thread():
        return
    slot = point.locations[0].address
    place = entry_in_slot(slot) if slot >> 32 == 0 else None
    if place:
        gdb.write(f"redwarf: {slot:#x} is a place in the function table. In place of breakpoint {point.number}:\n")
        thread = f" thread {point.thread}" if point.thread else ""
        condition = f" if {point.condition}" if point.condition else ""
        command = "tbreak" if point.temporary else "break"
        point.delete()
        gdb.execute(f"{command} {place}{thread}{condition}")


class AfterBreak(gdb.Command):
    """Used by redwarf, after `break`, `tbreak` and `condition`."""

    def __init__(self) -> None:
        super().__init__("maintenance redwarf-after-break", gdb.COMMAND_MAINTENANCE)
        for command in ("break", "tbreak", "condition"):
            gdb.execute(f"define hookpost-{command}\nmaintenance redwarf-after-break\nend")

    def invoke(self, _arguments: str, _from_tty: bool) -> None:
        for point in gdb.breakpoints()[-1:]:
            move_to_code(point)
        mend_conditions()


def install() -> None:
    Pointer("pointer")
    AfterBreak()
    gdb.events.new_objfile.connect(mend_conditions)
