"""Makes `thread return VALUE` reach a guest's caller, or refuse, and gives back the frames in linear memory.

LLDB would store the value as the host's C compiler does, and without converting it to the function's type.
"""

from __future__ import annotations

import re
import sys

import lldb
from lldb import SBFrame, SBType
from redwarf_values import names

from .commands import gist
from .flat import is_machine
from .memory import Unavailable, execute, is_guest_frame
from .numbers import from_x87, is_quad
from .pointers import is_function_pointer
from .results import CARRIERS, Result, address_of, is_x86_64, selected_frame, variable
from .rewrite import Rewriter, evaluate
from .values import bytes_of, declared_type, is_aggregate, is_guest_pointer, plain

COMMAND = "thread return"
# It returns from an expression, and takes no value.
FROM_EXPRESSION = re.compile(r"-x\b|--from-expression")


def result_of(frame: SBFrame) -> Result | None:
    """LLDB is told the type of a number alone. Any other result has only its type's name, and no size."""
    kind = frame.GetFunction().GetType().GetFunctionReturnType()
    size, is_float = kind.GetByteSize(), kind.GetCanonicalType().GetTypeFlags() & lldb.eTypeIsFloat
    place = f"{'f' if is_float else 'i'}{64 if size > 4 else 32}" if size else "unknown"
    return Result.of(frame) or (None if not size and kind.GetName() == "void" else Result(kind, place, None))


def evaluated(frame: SBFrame, text: str) -> lldb.SBValue:
    value = evaluate(frame, text, run=True).GetNonSyntheticValue()
    if value.GetError().Fail():
        raise Unavailable(gist(value.GetError().GetCString()))
    return value


def converted(frame: SBFrame, typed: str, kind: SBType) -> bytes:
    """The bytes that the guest has for the value, as one of this type."""
    rewriter, size = Rewriter(frame), kind.GetByteSize()
    text = rewriter.rewrite(typed, as_number=True)
    if is_guest_pointer(kind):
        text = f"&({text})" if declared_type(kind).IsReferenceType() else text
        if is_function_pointer(kind):
            text = rewriter.loaded(text)
        elif not rewriter.is_integer(rewriter.type_of(text)):
            text = rewriter.to_guest(text)
        return bytes_of(evaluated(frame, f"(unsigned long)({text})"))[:size]
    if is_quad(kind) and not is_quad(rewriter.type_of(text)):
        bits = int.from_bytes(bytes_of(evaluated(frame, f"(long double)({text})")), "little")
        return from_x87(bits).to_bytes(size, "little")
    if not is_aggregate(kind):
        text = f"(__typeof__(*{rewriter.pointer_at('0', kind)}))({text})"
    value = evaluated(frame, text)
    if plain(value.GetType()).GetName() != plain(kind).GetName() or value.GetByteSize() != size:
        raise Unavailable(f"the value is not of the type {kind.GetDisplayTypeName()}")
    return bytes_of(value)


def stacks_on_entry(outermost: SBFrame) -> dict[int, bytes]:
    """What to write at the address of each guest's stack pointer, when all frames up to this one go."""
    stores = {}
    for frame in map(outermost.GetThread().GetFrameAtIndex, range(outermost.GetFrameID() + 1)):
        address, top = address_of(variable(frame, names.STACK_POINTER)), variable(frame, names.STACK_ON_ENTRY)
        if address and top.GetError().Success():
            stores[address] = bytes_of(top)
    return stores


def set_registers(caller: SBFrame, result: Result, data: bytes, is_jit_code: bool) -> None:
    if CARRIERS[result.place] == "rax":
        kind = result.type.GetCanonicalType()
        is_signed = (kind.GetEnumerationIntegerType() or kind).GetTypeFlags() & lldb.eTypeIsSigned
        number = int.from_bytes(data, "little", signed=bool(is_signed)) % 2 ** int(result.place[1:])
        caller.FindRegister("rax").SetValueFromCString(str(number))
        return
    debugger = caller.GetThread().GetProcess().GetTarget().GetDebugger()
    listed = " ".join(map(hex, data.ljust(16, b"\0")))
    # V8 takes it from the second register. No JIT keeps anything there across a call.
    for register in ("xmm0", "xmm1")[: 1 + is_jit_code]:
        execute(debugger, f"register write {register} '{{{listed}}}'", lldb.SBExecutionContext(caller))


def leave(frame: SBFrame, typed: str) -> None:
    thread, result, data = frame.GetThread(), result_of(frame), b""
    stores = stacks_on_entry(frame)
    is_jit_code = (frame.GetModule().GetFileSpec().GetFilename() or "").startswith("JIT(")
    if typed and result and result.place != "empty":
        if result.place == "object":
            raise Unavailable("a result of this class cannot be copied")
        if result.address is None and not (result.place in CARRIERS and is_x86_64(frame)):
            raise Unavailable("where its result goes is not known here")
        data = converted(frame, typed, result.type)
        stores.update({result.address: data} if result.address else {})
    error = thread.ReturnFromFrame(frame, lldb.SBValue())
    if error.Fail():
        raise Unavailable(error.GetCString())
    for address, contents in stores.items():
        thread.GetProcess().WriteMemory(address, contents, error)
    if result and data and result.place in CARRIERS:
        set_registers(thread.GetFrameAtIndex(0), result, data, is_jit_code)


def install(debugger: lldb.SBDebugger) -> None:
    def instead_of_return(command: str) -> bool:
        frame, typed = selected_frame(debugger), command[len(COMMAND) :].strip()
        if not frame or not is_guest_frame(frame) or frame.IsInlined() or FROM_EXPRESSION.match(typed):
            return False
        name = frame.GetFunctionName()
        try:
            if is_machine(frame.GetThread().GetProcess().GetTarget()):
                raise Unavailable("this engine cannot leave a function early")
            leave(frame, re.sub(r"^--\s+", "", typed))
            place = execute(debugger, "frame select 0", lldb.SBExecutionContext(selected_frame(debugger)))
            print(place.GetOutput() or "", end="", flush=True)
        except Unavailable as reason:
            print(f"error: cannot return from {name}: {reason}", file=sys.stderr, flush=True)
        return True

    debugger.GetCommandInterpreter().SetCommandOverrideCallback(COMMAND, instead_of_return)
