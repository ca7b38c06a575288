"""Takes over the built-in commands that could otherwise not call a guest's function, or would call it wrongly."""

from __future__ import annotations

import contextlib
import sys
from typing import Callable

import lldb
from redwarf_session import ask

from .commands import Expression, rewritten_commands, run_rewritten
from .conditions import HAS_CALL, held_back
from .memory import Unavailable, execute, is_guest_frame, quoted
from .pointers import is_function_pointer
from .results import selected_frame
from .rewrite import Rewriter
from .values import is_guest_pointer

CONDITION, ADDRESS = ("-c", "--condition"), ("-a", "--address")


def show(result: lldb.SBCommandReturnObject) -> None:
    print(result.GetOutput() or "", end="", flush=True)
    print(result.GetError() or "", end="", file=sys.stderr, flush=True)


def code_address(frame: lldb.SBFrame, typed: str) -> str:
    """A guest's function pointer becomes the address of the function's code."""
    with contextlib.suppress(Unavailable):
        if frame and is_guest_frame(frame) and not typed[:1].isdigit():
            rewriter = Rewriter(frame)
            text = rewriter.rewrite(typed)
            if is_guest_pointer(kind := rewriter.type_of(text)) and is_function_pointer(kind):
                slot = rewriter.number_now(rewriter.loaded(text))
                entry = ask("entry", tid=frame.GetThread().GetThreadID(), pc=frame.GetPC(), slot=slot)
                return f"{entry:#x}" if entry else typed
    return typed


def install(debugger: lldb.SBDebugger) -> None:
    active: set[str] = set()

    def take_over(name: str, replace: Callable[..., bool]) -> None:
        def callback(*words: str) -> bool:
            if name in active:
                return False
            active.add(name)
            try:
                return replace(*words)
            finally:
                active.remove(name)

        debugger.GetCommandInterpreter().SetCommandOverrideCallback(name, callback)

    def instead_of_point(*words: str) -> bool:
        frame, changed = selected_frame(debugger), list(words)
        for at, word in enumerate(words[1:], 1):
            if words[at - 1] in CONDITION:
                changed[at] = held_back(word)
            elif words[at - 1] in ADDRESS and words[:2] == ("breakpoint", "set"):
                changed[at] = code_address(frame, word)
        if changed == list(words):
            return False
        context = lldb.SBExecutionContext(frame or debugger.GetSelectedTarget())
        show(execute(debugger, " ".join([*changed[:2], *map(quoted, changed[2:])]), context))
        return True

    def instead_of_expression(command: str) -> bool:
        frame, result = selected_frame(debugger), lldb.SBCommandReturnObject()
        options, typed = Expression.split(command.partition(" ")[2].strip())
        if rewritten_commands or not frame or not is_guest_frame(frame) or not HAS_CALL.search(typed):
            return False
        context = lldb.SBExecutionContext(frame)
        run_rewritten(debugger, context, result, typed, lambda text: f"expression {options} -- {text}")
        show(result)
        return True

    for name in ("breakpoint set", "breakpoint modify", "watchpoint modify"):
        take_over(name, instead_of_point)
    take_over("expression", instead_of_expression)
