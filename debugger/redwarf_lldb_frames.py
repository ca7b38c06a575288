"""A `bt` that gives each run of the engine's frames one line. `thread backtrace` still gives them all."""

import re
import sys
from collections.abc import Iterator

import lldb
from redwarf_for_lldb.memory import execute

# The package's folder is no place for a cache.
wrote_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
import redwarf_frames  # noqa: E402

sys.dont_write_bytecode = wrote_bytecode

FRAME_LINE = re.compile(r"^ +(\* )?frame #(\d+)")


def described(thread: lldb.SBThread, levels: list[int]) -> Iterator[redwarf_frames.Frame]:
    program = thread.GetProcess().GetTarget().GetModuleAtIndex(0)
    for level in levels:
        frame = thread.GetFrameAtIndex(level)
        module = frame.GetModule()
        in_library = module != program and not (module.GetFileSpec().GetFilename() or "").startswith("JIT(")
        # The selected frame keeps its line, and so its mark.
        stays = frame.GetLineEntry().IsValid() or level == thread.GetSelectedFrame().GetFrameID()
        yield redwarf_frames.Frame(level, frame.GetFunctionName() or "", stays, in_library, frame.GetFP)


def folded(lines: list[str], thread: lldb.SBThread) -> list[str]:
    def read(address: int, size: int) -> bytes:
        data = thread.GetProcess().ReadMemory(address, size, lldb.SBError())
        if not data:
            raise RuntimeError("unreadable")
        return data

    places = {int(found[2]): index for index, found in enumerate(map(FRAME_LINE.match, lines)) if found}
    for run in reversed(list(redwarf_frames.engine_runs(described(thread, list(places))))):
        first, last = run[0].level, run[-1].level
        lines[places[first] : places[last] + 1] = [f"    frame #{first}..{last}: {redwarf_frames.summary(run, read)}"]
    return lines


def backtrace(
    debugger: lldb.SBDebugger,
    arguments: str,
    context: lldb.SBExecutionContext,
    result: lldb.SBCommandReturnObject,
    _: object,
) -> None:
    """Show the current thread's call stack: bt [COUNT | all]. `thread backtrace` shows the engine's frames too."""
    inner = execute(debugger, f"_regexp-bt {arguments}", context)
    if not inner.Succeeded():
        result.SetError(inner.GetError().replace("error: ", "", 1))
        return
    lines = (inner.GetOutput() or "").splitlines()
    result.PutCString("\n".join(lines if "all" in arguments else folded(lines, context.GetThread())))


def __lldb_init_module(debugger: lldb.SBDebugger, _: object) -> None:
    debugger.HandleCommand("command unalias bt")
    debugger.HandleCommand(f"command script add --function {__name__}.backtrace bt")
