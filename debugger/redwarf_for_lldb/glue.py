"""Takes `step`, `next` and `finish` through Emscripten's JavaScript wrappers."""

from __future__ import annotations

import itertools
import json
import re
from typing import Any

import lldb
import redwarf_glue

from . import results
from .memory import execute
from .traps import frames_of

AVOIDED = "target.process.thread.step-avoid-regexp"
WATCHED = (redwarf_glue.FORWARDING, redwarf_glue.SET_THREW, redwarf_glue.BEGIN_CATCH)


def has_line(frame: lldb.SBFrame) -> bool:
    return bool(frame.GetLineEntry().GetFileSpec().IsValid())


def function_names(module: lldb.SBModule) -> dict[int, str]:
    members = module.FindFirstType("__wasm_table").GetEnumMembers()
    return {member.GetValueAsUnsigned(): member.GetName().replace("wasm.", "", 1) for member in members}


def run(thread: lldb.SBThread, command: str) -> str:
    debugger = thread.GetProcess().GetTarget().GetDebugger()
    return execute(debugger, command, lldb.SBExecutionContext(thread)).GetOutput() or ""


def active_plans(thread: lldb.SBThread) -> str:
    return run(thread, f"thread plan list {thread.GetIndexID()}").partition("Completed plan stack")[0]


def is_stepping_in(thread: lldb.SBThread) -> bool:
    return "Stepping in" in active_plans(thread)


def is_stepping(thread: lldb.SBThread) -> bool:
    return bool(re.search("Stepping (in|over line)", active_plans(thread)))


class RunTo:
    """A thread plan that runs to an address. Its description is the reason that LLDB shows for the stop."""

    def __init__(self, plan: lldb.SBThreadPlan, arguments: lldb.SBStructuredData, _: Any = None) -> None:
        self.plan = plan
        self.description = arguments.GetValueForKey("description").GetStringValue(100)
        target = plan.GetThread().GetProcess().GetTarget()
        address = target.ResolveLoadAddress(arguments.GetValueForKey("address").GetUnsignedIntegerValue())
        plan.SetStopOthers(False)
        self.part = plan.QueueThreadPlanForRunToAddress(address)
        self.part.SetStopOthers(False)

    @staticmethod
    def queue(thread: lldb.SBThread, address: int, description: str) -> None:
        arguments = lldb.SBStructuredData()
        arguments.SetFromJSON(json.dumps({"address": address, "description": description}))
        thread.StepUsingScriptedThreadPlan("redwarf_lldb.glue.RunTo", arguments, False)

    def explains_stop(self, _event: lldb.SBEvent) -> bool:
        return False

    def is_stale(self) -> bool:
        return False

    def should_step(self) -> bool:
        return False

    def should_stop(self, _event: lldb.SBEvent) -> bool:
        if not self.part.IsPlanComplete():
            return False
        self.plan.SetPlanComplete(True)
        return True

    def stop_description(self, stream: lldb.SBStream) -> None:
        stream.Print(self.description)


class Stepping:
    """No script hears of a step before it starts. So each stop arms a breakpoint, whose first hit finds out."""

    def __init__(self) -> None:
        self.forwarding = lldb.SBBreakpoint()
        # By thread: where the guest returns into a wrapper, and where that returns to the guest.
        self.returns: dict[int, tuple[int, int]] = {}
        # By thread: the frame's address and its line, at the last stop.
        self.origins: dict[int, tuple[int, int]] = {}

    def should_stop(self, thread: lldb.SBThread, stream: lldb.SBStream) -> bool:
        target = thread.GetProcess().GetTarget()
        if not target.FindFunctions(redwarf_glue.FORWARDING, lldb.eFunctionNameTypeFull).GetSize():
            return True
        if not self.forwarding.IsValid():
            names = " ".join(f"--fullname {name}" for name in WATCHED)
            run(thread, f"breakpoint set {names} --skip-prologue false")
            self.forwarding = target.GetBreakpointAtIndex(target.GetNumBreakpoints() - 1)
            self.forwarding.SetScriptCallbackFunction("redwarf_lldb.glue.on_forwarding")
        self.forwarding.SetEnabled(True)
        for location in self.forwarding:
            location.SetEnabled(True)
        innermost = thread.GetFrameAtIndex(0)
        self.origins[thread.GetThreadID()] = innermost.GetCFA(), innermost.GetLineEntry().GetLine()
        if self.leave_wrapper(thread, stream):
            return False
        crossing = redwarf_glue.nearest_crossing(frames_of(thread), lambda frame: frame.name or "", has_line)
        if crossing:
            inside, outside = (
                thread.GetFrameAtIndex(level).GetPC() for level in (crossing.innermost, crossing.thunk + 1)
            )
            self.returns[thread.GetThreadID()] = inside, outside
        return True

    def leave_wrapper(self, thread: lldb.SBThread, stream: lldb.SBStream) -> bool:
        inside, outside = self.returns.pop(thread.GetThreadID(), (0, 0))
        description = thread.GetStopDescription(100).replace("-", " ")
        if thread.GetFrameAtIndex(0).GetPC() != inside or description not in ("step in", "step over", "step out"):
            return False
        stream.Print(results.line(thread).lstrip())
        RunTo.queue(thread, outside, description)
        return True

    def await_callee(self, frame: lldb.SBFrame) -> None:
        thread = frame.GetThread()
        target, thunk, caller = thread.GetProcess().GetTarget(), thread.GetFrameAtIndex(1), thread.GetFrameAtIndex(2)
        if not has_line(caller):
            return
        index = frame.FindRegister(redwarf_glue.INDEX_REGISTER).GetValueAsUnsigned()
        name = redwarf_glue.forwarded_name(
            thunk.name or "",
            index,
            lambda: function_names(caller.GetModule()),
            lambda address, size: thread.GetProcess().ReadMemory(address, size, lldb.SBError()) or b"",
        )
        found = (
            [place.GetFunction() for place in target.FindFunctions(name, lldb.eFunctionNameTypeFull)] if name else []
        )
        functions = [function for function in found if function.GetStartAddress().GetLineEntry().GetLine()]
        avoided = target.GetDebugger().GetSetting(AVOIDED).GetStringValue(1 << 20)
        if len(functions) == 1 and not (avoided and re.search(avoided, functions[0].GetName())):
            run(thread, "thread plan discard 1")
            entry = functions[0].GetStartAddress().GetLoadAddress(target)
            RunTo.queue(thread, entry + functions[0].GetPrologueByteSize(), "step in")

    def await_landing(self, frame: lldb.SBFrame) -> None:
        """An exception or `longjmp` may leave the call for whose return a step waits."""
        thread = frame.GetThread()
        origin, line = self.origins.get(thread.GetThreadID(), (0, 0))
        if frame.GetSymbol().GetName() == redwarf_glue.BEGIN_CATCH:
            landing = thread.GetFrameAtIndex(1)
            is_left = landing.GetCFA() >= origin and (landing.GetCFA(), landing.GetLineEntry().line) != (origin, line)
        else:
            near = itertools.islice(frames_of(thread), redwarf_glue.FRAMES_TO_SEARCH)
            thunk = next((it for it in near if redwarf_glue.is_wrapper(it.name or "")), frame)
            landing = thread.GetFrameAtIndex(thunk.GetFrameID() + 1)
            is_left = thunk.GetCFA() > origin
        if origin and is_left and has_line(landing):
            address = landing.GetPC()
            run(thread, "thread plan discard 1")
            RunTo.queue(thread, address, "step over")
            # LLDB would drop that plan at another hit.
            self.forwarding.SetEnabled(False)


stepping = Stepping()


def on_forwarding(frame: lldb.SBFrame, location: lldb.SBBreakpointLocation, _: Any) -> bool:
    is_call = frame.name == redwarf_glue.FORWARDING
    cares = is_stepping_in if is_call else is_stepping
    if cares(frame.GetThread()):
        (stepping.await_callee if is_call else stepping.await_landing)(frame)
    elif not any(map(cares, frame.GetThread().GetProcess())):
        location.SetEnabled(False)
    return False
