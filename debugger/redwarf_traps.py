"""Names the kind of trap that stopped a program, for both debuggers. Where it is not sure, it says nothing."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any, Protocol

STUB_PREFIX = "wasm trap: "
OUT_OF_BOUNDS = "memory access out of bounds"
# The server of the imaginary machine answers with the kind, and any address after " at ", in hex.
TRAP_QUERY = "qredwarf.Trap"
SIGILL, SIGTRAP, SIGFPE, SIGSEGV = 4, 5, 8, 11
SIGNALS = {"SIGILL": SIGILL, "SIGTRAP": SIGTRAP, "SIGFPE": SIGFPE, "SIGSEGV": SIGSEGV}
# On Node, it replaces the opcode of a call to a stub.
ILLEGAL_OPCODE = b"\x06"
ADDRESS_SPACE = 2**32
# A 32-bit address plus a 32-bit offset.
REACH = 2 * ADDRESS_SPACE
# How far from the stack pointer code touches its own stack: the red zone below, a large frame above.
STACK_WINDOW = range(-256, 2**16)
# What frames may take in linear memory beside their variables.
FRAME_SLACK = 1024
FRAMES_TO_SEARCH = 16


class Stop(Protocol):
    """A thread that a signal stopped. Addresses are the host's, unless said."""

    signal: int
    # The instruction's or the access's address, for a signal from the processor.
    fault_address: int | None
    # Whether the innermost frame is the guest's.
    in_guest: bool

    def register(self, name: str) -> int: ...
    def read(self, address: int, size: int) -> bytes: ...
    def function_at(self, address: int) -> str: ...
    def symbol_address(self, name: str) -> int | None: ...
    def has_guest_frames(self) -> bool: ...
    def text_offset(self) -> int | None: ...

    def memory_base(self) -> int | None:
        """None for a 64-bit memory too, whose addresses engines clamp."""

    def variables(self) -> Iterator[tuple[int, int, int]]:
        """The frame's level, the guest address and the size of each local in linear memory, innermost first."""

    def told_trap(self) -> str | None:
        """The answer to `TRAP_QUERY`, where a server has one."""

    def wasmtime_reader(self) -> str | None:
        """What `trapCommands` in trap-stops.ts has set."""


def number_at(stop: Stop, address: int, size: int, signed: bool = False) -> int:
    return int.from_bytes(stop.read(address, size), "little", signed=signed)


def stub_kind(stop: Stop, address: int) -> str | None:
    name = stop.function_at(address)
    return name[len(STUB_PREFIX) :] if name.startswith(STUB_PREFIX) else None


def node_kind(stop: Stop) -> str | None:
    pc = stop.register("pc")
    if stop.signal == SIGILL and stop.read(pc, 1) == ILLEGAL_OPCODE:
        return stub_kind(stop, pc + 5 + number_at(stop, pc + 1, 4, signed=True))
    return stub_kind(stop, pc) if stop.signal == SIGTRAP else None


def wasm2c_kind(stop: Stop) -> str | None:
    variable = stop.symbol_address("redwarf_trap")
    text = variable and number_at(stop, variable, 8)
    return stop.read(text, 64).partition(b"\0")[0].decode() if text else None


def wasmtime_trap(stop: Stop) -> dict[str, Any] | None:
    """The artifact has the answer, in layouts that the engine's adapter knows."""
    reader = stop.wasmtime_reader()
    offset = stop.text_offset() if reader and stop.in_guest and stop.fault_address is not None else None
    if not reader or offset is None:
        return None
    import subprocess

    command = [*json.loads(bytes.fromhex(reader)), str(offset), str(stop.signal)]
    return json.loads(subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).stdout or "null")


def faulting_guest_address(stop: Stop) -> int | None:
    base = stop.memory_base() if stop.signal == SIGSEGV and stop.in_guest else None
    if base is None or stop.fault_address is None:
        return None
    return stop.fault_address - base if 0 <= stop.fault_address - base < REACH else None


def kind_and_address(stop: Stop) -> tuple[str | None, int | None]:
    if re.fullmatch(r"([0-9a-f]{2})+", told := stop.told_trap() or ""):
        kind, _, at = bytes.fromhex(told).decode().partition(" at 0x")
        return kind, int(at, 16) if at else None
    if stop.signal == SIGSEGV and stop.fault_address and stop.fault_address - stop.register("sp") in STACK_WINDOW:
        return "the engine's stack is exhausted", None
    trap = wasmtime_trap(stop)
    if trap and "operand" in trap:
        operand = trap["operand"]
        return trap["kind"], number_at(stop, stop.register("fp") + operand["at"], operand["size"]) + operand["plus"]
    if trap:
        return trap["kind"], faulting_guest_address(stop) if trap.get("inFirstMemory") else None
    address = None if stop.wasmtime_reader() else faulting_guest_address(stop)
    return (OUT_OF_BOUNDS, address) if address is not None else (node_kind(stop) or wasm2c_kind(stop), None)


def has_stack_wrapped(stop: Stop, accessed: int | None) -> bool:
    """Whether the frames have grown down through address 0. One high address alone may be a wild pointer's."""
    wrapped, taken = None, FRAME_SLACK
    bottoms: dict[int, int] = {}
    for level, address, size in stop.variables():
        taken += size
        if address >= ADDRESS_SPACE // 2:
            wrapped = min(address, wrapped or address)
            if size >= FRAME_SLACK and address < ADDRESS_SPACE < address + size:
                return True
        elif wrapped and ADDRESS_SPACE - wrapped + address <= taken:
            return True
        else:
            bottoms[level] = min(address, bottoms.get(level, address))
    # A prologue has no variables yet. But its callers show that one more frame like theirs does not fit.
    starts = list(bottoms.values())
    frame_size = max((older - newer for newer, older in zip(starts, starts[1:])), default=0)
    is_full = len(starts) > 2 and starts == sorted(starts) and starts[0] < 2 * frame_size
    return is_full and accessed is not None and abs(accessed - ADDRESS_SPACE) <= frame_size


def describe(stop: Stop) -> str | None:
    if not stop.has_guest_frames():
        return None
    kind, address = kind_and_address(stop)
    if kind is None:
        return None
    text = kind if address is None else f"{kind} at {address:#x}"
    if kind == OUT_OF_BOUNDS and has_stack_wrapped(stop, address):
        text = f"the stack in linear memory is exhausted ({text})"
    return f"Wasm trap: {text}."
