"""Shows the result after `finish` where LLDB would misread it. The DWARF tells LLDB that such a function has none."""

from __future__ import annotations

from typing import Any, NamedTuple

import lldb
from lldb import SBFrame, SBThread, SBType, SBValue
from redwarf_values import names

from .memory import Unavailable
from .pointers import host_pointer, is_function_pointer
from .values import Type, bytes_of, declared_type, is_guest_pointer, made_from, persisted

CARRIERS = {"i32": "rax", "i64": "rax", "f32": "xmm0", "f64": "xmm0", "v128": "xmm0"}
FORMATS = ("thread-stop-format", "thread-format")
OWN_LINE = r"{\nReturn value: ${thread.return-value}}"


def variable(frame: SBFrame, name: str) -> SBValue:
    """One that tells how a frame's function returns. A search by name would stay inside an inlined call."""
    listed = frame.GetFunction().GetBlock().GetVariables(frame, False, True, True, lldb.eNoDynamicValues)
    return listed.GetFirstValueByName(name).GetNonSyntheticValue()


def address_of(value: SBValue) -> int | None:
    address = value.GetLoadAddress()
    return None if address == lldb.LLDB_INVALID_ADDRESS else address


def is_x86_64(frame: SBFrame) -> bool:
    return bool(frame.GetThread().GetProcess().GetTarget().GetTriple().startswith("x86_64"))


class Result(NamedTuple):
    """What a frame's function is going to return. `place` is one of `RESULT_PLACES`."""

    type: SBType
    place: str
    address: int | None

    @staticmethod
    def of(frame: SBFrame) -> Result | None:
        """None where LLDB finds it by itself."""
        place = variable(frame, names.RESULT_PLACE)
        if not place or frame.IsInlined():
            return None
        storage = variable(frame, names.RESULT)
        return Result(storage.GetType(), names.RESULT_PLACES[place.GetValueAsUnsigned(0)], address_of(storage))

    def bytes_after(self, caller: SBFrame) -> bytes:
        size = self.type.GetByteSize()
        if self.place == "empty":
            return bytes(size)
        if self.place in CARRIERS and is_x86_64(caller):
            return bytes_of(caller.FindRegister(CARRIERS[self.place]))[:size]
        process = caller.GetThread().GetProcess()
        data = self.address and process.ReadMemory(self.address, size, lldb.SBError())
        if not data:
            raise Unavailable("the result's place is not known")
        return bytes(data)

    def value_after(self, caller: SBFrame) -> SBValue:
        """As natively, it is a copy that later expressions can name."""
        owner = caller.GetThread().GetProcess().GetTarget()
        # Nothing can be copied of a class that the module only declares.
        if self.address and not Type(self.type).size:
            return owner.CreateValueFromAddress("result", lldb.SBAddress(self.address, owner), self.type)
        data, kind = self.bytes_after(caller), self.type
        if is_guest_pointer(kind) and not is_function_pointer(kind):
            pointer = made_from(owner, "result", data, kind).GetNonSyntheticValue()
            data, kind = bytes_of(host_pointer(pointer)), declared_type(kind)
        return persisted(owner, data, kind) or made_from(owner, "result", data, kind)


class Finishing:
    def __init__(self) -> None:
        # By thread: the caller's program counter and stack pointer, and what it will get.
        self.awaited: dict[int, tuple[int, int, Result]] = {}
        # By thread, for the current stop. An invalid value hides what LLDB has found.
        self.returned: dict[int, SBValue] = {}

    def begin(self, frame: SBFrame) -> None:
        thread = frame.GetThread()
        result, caller = Result.of(frame), thread.GetFrameAtIndex(frame.GetFrameID() + 1)
        self.awaited.pop(thread.GetThreadID(), None)
        if result and caller:
            self.awaited[thread.GetThreadID()] = caller.GetPC(), caller.GetSP(), result

    def on_stop(self, thread: SBThread) -> None:
        """LLDB goes on with a `finish` that a breakpoint has interrupted."""
        key, frame = thread.GetThreadID(), thread.GetFrameAtIndex(0)
        self.returned.pop(key, None)
        if key not in self.awaited or frame.GetSP() < self.awaited[key][1]:
            return
        pc, _, result = self.awaited.pop(key)
        if thread.GetStopReason() != lldb.eStopReasonPlanComplete:
            return
        self.returned[key] = SBValue()
        if frame.GetPC() == pc and result.place != "unknown":
            try:
                self.returned[key] = result.value_after(frame)
            except Unavailable:
                return

    def value_for(self, thread: SBThread) -> SBValue:
        is_done = thread.GetStopReason() == lldb.eStopReasonPlanComplete
        found = self.returned.get(thread.GetThreadID()) if is_done else None
        return thread.GetStopReturnValue() if found is None else found


finishing = Finishing()


def line(thread: SBThread, _: Any = None) -> str:
    """For the formats of a thread."""
    value = finishing.value_for(thread)
    return f"\nReturn value: {value}\n" if value else ""


def selected_frame(debugger: lldb.SBDebugger) -> SBFrame:
    return debugger.GetSelectedTarget().GetProcess().GetSelectedThread().GetSelectedFrame()


def install(debugger: lldb.SBDebugger, module: str) -> None:
    def before_finish(*_words: str) -> bool:
        finishing.begin(selected_frame(debugger))
        return False

    debugger.GetCommandInterpreter().SetCommandOverrideCallback("thread step-out", before_finish)
    ours = "{${script.thread:" + module + ".line}}"
    for setting in FORMATS:
        text = debugger.GetSetting(setting).GetStringValue(1 << 16).replace(OWN_LINE, ours)
        lldb.SBDebugger.SetInternalVariable(setting, text, debugger.GetInstanceName())
