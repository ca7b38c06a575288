"""Gives LLDB a preview of the program's symbols, and takes it away at `run`. See `src/debug/preview.ts`."""

import contextlib
import re
import sys
import threading

import lldb

# The package's folder is no place for a cache.
wrote_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
import redwarf_preview  # noqa: E402

sys.dont_write_bytecode = wrote_bytecode

loading, has_run = threading.Lock(), threading.Event()


def load_later(debugger: lldb.SBDebugger, socket: str, _result: lldb.SBCommandReturnObject, _: object) -> None:
    target = debugger.GetSelectedTarget()

    def load() -> None:
        with contextlib.suppress(OSError, ValueError):
            paths = [] if has_run.is_set() else redwarf_preview.ask(socket, "idle")
            with loading:
                for path in [] if has_run.is_set() or target.GetProcess().IsValid() else paths:
                    target.AddModule(path, "", "")

    timer = threading.Timer(redwarf_preview.IDLE_SECONDS, load)
    timer.daemon = True
    timer.start()


def unload(target: lldb.SBTarget) -> None:
    previews = [it for it in target.modules if re.fullmatch(r"preview-[\d-]+\.debug", it.file.basename or "")]
    if not previews:
        return
    while previews:
        target.RemoveModule(previews.pop())
    # Once a module is freed, breakpoints drop their locations in it as the next one is loaded.
    lldb.SBDebugger.MemoryPressureDetected()


def launch(debugger: lldb.SBDebugger, arguments: str, result: lldb.SBCommandReturnObject, _: object) -> None:
    with loading:
        has_run.set()
    unload(debugger.GetSelectedTarget())
    debugger.GetCommandInterpreter().HandleCommand(f"process launch {arguments}", result)


def __lldb_init_module(debugger: lldb.SBDebugger, _: object) -> None:
    debugger.HandleCommand(f"command script add --synchronicity current --function {__name__}.launch _redwarf-launch")
    debugger.HandleCommand(f"command script add --function {__name__}.load_later _redwarf-preview")
