"""What `redwarf dap` needs in lldb-dap, beside `redwarf_lldb.py`."""

import json

import lldb
from redwarf_for_lldb.flat import rewriter_for
from redwarf_for_lldb.memory import guest_modules
from redwarf_for_lldb.results import finishing, selected_frame
from redwarf_values.model import Unavailable

# lldb-dap's number for a frame has the thread's index above this many bits.
LEVEL_BITS = 19


def rewrite(debugger: lldb.SBDebugger, arguments: str, result: lldb.SBCommandReturnObject, _: object) -> None:
    """Takes a frame's number and an expression in hex. lldb-dap evaluates a watch without any command of ours."""
    frame_id, _, digits = arguments.partition(" ")
    expression, target = bytes.fromhex(digits).decode(), debugger.GetSelectedTarget()
    thread, level = divmod(int(frame_id), 1 << LEVEL_BITS)
    frame = target.GetProcess().GetThreadByIndexID(thread).GetFrameAtIndex(level)
    try:
        rewriter = frame and guest_modules(target) and rewriter_for(frame)
        answer = {"rewritten": rewriter.rewrite(expression) if rewriter else expression}
    except Unavailable as reason:
        answer = {"error": str(reason)}
    result.PutCString(json.dumps(answer))


def before_step_out(debugger: lldb.SBDebugger, thread_id: str, _result: lldb.SBCommandReturnObject, _: object) -> None:
    """lldb-dap steps without a command."""
    finishing.begin(debugger.GetSelectedTarget().GetProcess().GetThreadByID(int(thread_id)).GetFrameAtIndex(0))


def returned(debugger: lldb.SBDebugger, _arguments: str, result: lldb.SBCommandReturnObject, _: object) -> None:
    """The result that only the script knows, if the frame whose variables are listed has just got one."""
    frame = selected_frame(debugger)
    thread = frame.GetThread()
    value = frame.GetFrameID() == 0 and finishing.returned.get(thread.GetThreadID())
    answer = value and {"name": value.GetName(), "text": value.GetSummary(), "frameId": thread.idx << LEVEL_BITS}
    result.PutCString(json.dumps(answer or {}))


def __lldb_init_module(debugger: lldb.SBDebugger, _: object) -> None:
    debugger.HandleCommand(f"command script add --function {__name__}.before_step_out _redwarf-before-step-out")
    debugger.HandleCommand(f"command script add --function {__name__}.returned _redwarf-returned")
    debugger.HandleCommand(f"command script add --function {__name__}.rewrite _redwarf-rewrite")
    # lldb-dap 19 listens only to a target that it made itself, so breakpoints would stay hollow.
    events = lldb.SBTarget.eBroadcastBitBreakpointChanged
    debugger.GetSelectedTarget().GetBroadcaster().AddListener(debugger.GetListener(), events)
