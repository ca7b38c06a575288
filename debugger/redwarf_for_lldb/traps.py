"""Says which trap stopped the program."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator

import lldb
import redwarf_aborts
import redwarf_traps
from redwarf_values.names import MEMORY64

from .memory import Memory, Unavailable, execute, guest_modules

# `redwarf debug --engine wasmtime` sets it.
reader: str | None = None


def fault_address(thread: lldb.SBThread) -> int | None:
    info = thread.GetSiginfo()
    if info.GetChildMemberWithName("si_code").GetValueAsSigned() <= 0:
        return None
    return info.GetValueForExpressionPath("._sifields._sigfault.si_addr").GetValueAsUnsigned()


class Stop:
    def __init__(self, thread: lldb.SBThread) -> None:
        self.target = thread.GetProcess().GetTarget()
        self.signal = thread.GetStopReasonDataAtIndex(0)
        self.fault_address = fault_address(thread)
        # Counting the frames of an exhausted stack would take minutes.
        self.frames = [thread.GetFrameAtIndex(index) for index in range(redwarf_traps.FRAMES_TO_SEARCH)]
        self.in_guest = self.is_guest(self.frames[0])

    def is_guest(self, frame: lldb.SBFrame) -> bool:
        module = frame.GetModule()
        is_jit_code = (module.GetFileSpec().GetFilename() or "").startswith("JIT(")
        return frame.GetFunction().IsValid() and (is_jit_code or module in guest_modules(self.target))

    def has_guest_frames(self) -> bool:
        return any(map(self.is_guest, self.frames))

    def register(self, name: str) -> int:
        frame = self.frames[0]
        return {"pc": frame.GetPC, "sp": frame.GetSP, "fp": frame.GetFP}[name]()

    def read(self, address: int, size: int) -> bytes:
        return self.target.GetProcess().ReadMemory(address, size, lldb.SBError()) or b""

    def function_at(self, address: int) -> str:
        return self.target.ResolveLoadAddress(address).GetSymbol().GetName() or ""

    def symbol_address(self, name: str) -> int | None:
        symbol = self.target.GetModuleAtIndex(0).FindSymbol(name)
        return symbol.GetStartAddress().GetLoadAddress(self.target) if symbol.IsValid() else None

    def text_offset(self) -> int | None:
        address = self.frames[0].GetPCAddress()
        return address.GetOffset() if address.GetSection().GetName() == ".text" else None

    def memory_base(self) -> int | None:
        with contextlib.suppress(Unavailable):
            memory = Memory(self.target, self.frames[0])
            return None if memory.module.FindFirstType(MEMORY64) else memory.base
        return None

    def variables(self) -> Iterator[tuple[int, int, int]]:
        for frame in filter(self.is_guest, self.frames):
            for value in frame.GetVariables(True, True, False, True):
                with contextlib.suppress(Unavailable):
                    address = value.GetLoadAddress() - Memory(self.target, frame).base
                    if 0 <= address < redwarf_traps.REACH:
                        yield frame.GetFrameID(), address, value.GetByteSize()

    def told_trap(self) -> str | None:
        command = f"process plugin packet send {redwarf_traps.TRAP_QUERY}"
        output = execute(self.target.GetDebugger(), command, lldb.SBExecutionContext(self.target)).GetOutput() or ""
        return output.partition("response: ")[2].strip()

    def wasmtime_reader(self) -> str | None:
        return reader


def frames_of(thread: lldb.SBThread) -> Iterator[lldb.SBFrame]:
    """Unlike the thread's own iterator, this does not count them first."""
    return itertools.takewhile(lldb.SBFrame.IsValid, map(thread.GetFrameAtIndex, itertools.count()))


def place_of(frame: lldb.SBFrame) -> redwarf_aborts.Place:
    return redwarf_aborts.Place(frame.GetFunctionName() or "", frame.GetLineEntry().GetFileSpec().fullpath)


def announce(thread: lldb.SBThread, stream: lldb.SBStream) -> None:
    is_signal = thread.GetStopReason() == lldb.eStopReasonSignal
    if not is_signal or thread.GetStopReasonDataAtIndex(0) not in redwarf_traps.SIGNALS.values():
        return
    stop = Stop(thread)
    text = redwarf_traps.describe(stop)
    if text:
        stream.Print(f"{text}\n")
    level = redwarf_aborts.level_to_show(text, map(place_of, frames_of(thread)))
    if level:
        stream.Print(f"{thread.GetFrameAtIndex(level)}".rstrip() + "\n")
    if level or (text and redwarf_traps.stub_kind(stop, stop.register("pc"))):
        thread.SetSelectedFrame(level or 1)
