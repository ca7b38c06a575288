"""Says which trap stopped the program."""

from __future__ import annotations

import contextlib
import itertools
import re
from collections.abc import Iterator
from typing import Any

import gdb
import redwarf_aborts
import redwarf_traps
from redwarf_values.names import MEMORY64

from .commands import quietly
from .memory import Memory, address_of, memory_symbol
from .relay import is_remote

# Bytes of the instruction that raises SIGTRAP, and their offset from the pc at the stop.
TRAP_INSTRUCTIONS = {"i386:x86-64": (-1, b"\xcc"), "aarch64": (3, b"\xd4"), "riscv:rv64": (0, b"\x02\x90")}


def guest_objfile(frame: gdb.Frame) -> gdb.Objfile | None:
    function = frame.function()
    objfile = function.symtab.objfile if function else None
    return objfile if memory_symbol(objfile) else None


def is_guest(frame: gdb.Frame) -> bool:
    """A module need not have a memory, but then it is JIT code."""
    function = frame.function()
    is_jit_code = function and (function.symtab.objfile.filename or "").startswith("<in-memory")
    return bool(is_jit_code or guest_objfile(frame))


def inner_frames() -> Iterator[gdb.Frame]:
    frame: gdb.Frame | None = gdb.newest_frame()
    with contextlib.suppress(gdb.error):
        while frame:
            yield frame
            frame = frame.older()


def locals_of(frame: gdb.Frame) -> Iterator[gdb.Symbol]:
    block: gdb.Block | None = frame.block()
    while block:
        yield from (symbol for symbol in block if (symbol.is_variable or symbol.is_argument) and symbol.needs_frame)
        block = None if block.function else block.superblock


def start_of(value: gdb.Value) -> int:
    while value.type.strip_typedefs().code == gdb.TYPE_CODE_ARRAY:
        value = value[value.type.strip_typedefs().range()[0]]
    return address_of(value)


def fault_address() -> int | None:
    with contextlib.suppress(gdb.error, TypeError):
        info: Any = gdb.convenience_variable("_siginfo")
        if int(info["si_code"]) > 0:
            return int(info["_sifields"]["_sigfault"]["si_addr"])
    return None


class Stop:
    def __init__(self, signal: int) -> None:
        self.signal = signal
        self.fault_address = fault_address()
        self.frames = list(itertools.islice(inner_frames(), redwarf_traps.FRAMES_TO_SEARCH))
        self.objfile: Any = guest_objfile(self.frames[0])
        self.in_guest = is_guest(self.frames[0])

    def has_guest_frames(self) -> bool:
        return any(map(is_guest, self.frames))

    def register(self, name: str) -> int:
        return int(self.frames[0].read_register("rbp" if name == "fp" else name))

    def read(self, address: int, size: int) -> bytes:
        return bytes(gdb.selected_inferior().read_memory(address, size))

    def function_at(self, address: int) -> str:
        block = gdb.block_for_pc(address)
        return block.function.name if block and block.function else ""

    def symbol_address(self, name: str) -> int | None:
        with contextlib.suppress(gdb.error):
            found = re.search(r"0x[0-9a-f]+", quietly(f"info address {name}"))
            return int(found[0], 16) if found else None
        return None

    def text_offset(self) -> int | None:
        sections = quietly("maintenance info sections -all-objects .text")
        spans = re.findall(r"(0x\w+)->(0x\w+) at 0x\w+: \.text ", sections)
        pc = self.register("pc")
        return next((pc - int(start, 16) for start, end in spans if int(start, 16) <= pc < int(end, 16)), None)

    def memory_base(self) -> int | None:
        if not self.objfile or self.objfile.lookup_static_symbol(MEMORY64):
            return None
        base = Memory(self.objfile).base
        if base or not is_remote():
            return base
        connection: Any = gdb.selected_inferior().connection
        reply = connection.send_packet("qredwarf.MemoryBase")
        return int(reply, 16) if re.fullmatch(rb"[0-9a-f]+", reply) else None

    def variables(self) -> Iterator[tuple[int, int, int]]:
        for level, frame in enumerate(self.frames):
            objfile = guest_objfile(frame)
            for symbol in locals_of(frame) if objfile else ():
                with contextlib.suppress(gdb.error, TypeError):
                    value = symbol.value(frame)
                    address = start_of(value) - Memory(objfile).base
                    if 0 <= address < redwarf_traps.REACH:
                        yield level, address, value.type.sizeof

    def told_trap(self) -> str | None:
        connection: Any = gdb.selected_inferior().connection
        return (connection.send_packet(redwarf_traps.TRAP_QUERY) or b"").decode() if is_remote() else None

    def wasmtime_reader(self) -> str | None:
        reader = gdb.convenience_variable("_redwarf_trap_reader")
        return None if reader is None else reader.string()


def signal_of(event: gdb.StopEvent) -> int | None:
    """For SIGTRAP, GDB gives the same event as for the end of a step."""
    if type(event) is not gdb.StopEvent:
        return redwarf_traps.SIGNALS.get(getattr(event, "stop_signal", ""))
    frame = gdb.newest_frame()
    offset, code = TRAP_INSTRUCTIONS.get(frame.architecture().name(), (0, b""))
    is_trap = code and bytes(gdb.selected_inferior().read_memory(frame.pc() + offset, len(code))) == code
    return redwarf_traps.SIGTRAP if is_trap else None


def place_of(frame: gdb.Frame) -> redwarf_aborts.Place:
    source = frame.find_sal().symtab
    return redwarf_aborts.Place(frame.name() or "", source.filename if source else None)


def announce(event: gdb.StopEvent) -> None:
    with contextlib.suppress(gdb.error):
        signal = signal_of(event)
        if signal is None:
            return
        stop = Stop(signal)
        text = redwarf_traps.describe(stop)
        if text:
            gdb.write(f"{text}\n")
        is_in_stub = text and redwarf_traps.stub_kind(stop, stop.register("pc"))
        level = redwarf_aborts.level_to_show(text, map(place_of, inner_frames())) or (1 if is_in_stub else 0)
        if level:
            gdb.execute(f"frame {level}")
