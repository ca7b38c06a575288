"""Takes the preview of the program's symbols away from LLDB when the program starts. See `src/debug/preview.ts`."""

import re

import lldb


def unload(target: lldb.SBTarget) -> None:
    previews = [it for it in target.modules if re.fullmatch(r"preview-\d+\.debug", it.file.basename or "")]
    if not previews:
        return
    while previews:
        target.RemoveModule(previews.pop())
    # Once a module is freed, breakpoints drop their locations in it as the next one is loaded.
    lldb.SBDebugger.MemoryPressureDetected()


def launch(debugger: lldb.SBDebugger, arguments: str, result: lldb.SBCommandReturnObject, _: object) -> None:
    unload(debugger.GetSelectedTarget())
    debugger.GetCommandInterpreter().HandleCommand(f"process launch {arguments}", result)


def __lldb_init_module(debugger: lldb.SBDebugger, _: object) -> None:
    debugger.HandleCommand(f"command script add --synchronicity current --function {__name__}.launch _redwarf-launch")
