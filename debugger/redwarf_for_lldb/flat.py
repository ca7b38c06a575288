"""Expressions on the portable engines, whose pointers are the guest's own.

What is left to rewrite is containers, function pointers, and calls, for which LLDB would compile machine code.
"""

from __future__ import annotations

import ast
import json
import re
import struct
from typing import Any, Callable

import lldb
from lldb import SBFrame, SBType
from redwarf_session import READS_ONLY

from . import callees
from .call_syntax import calling
from .callees import Candidate
from .memory import Unavailable, execute
from .pointers import function_summary, number_in
from .rewrite import Rewriter, evaluate
from .values import bytes_of, is_aggregate, plain

CONDITIONAL = {"&&", "||", "?"}
INT_SIZE = 4
# As `src/debug/machine/` names them.
IMAGE_SUFFIX = ".wasm.elf"
FLOAT_LAYOUTS = {lldb.eBasicTypeFloat: "<f", lldb.eBasicTypeDouble: "<d"}
NOT_A_NUMBER = '__builtin_nan("")'
CHANGES = re.compile(r"\+\+|--|(?<![=!<>])=(?!=)|<<=|>>=")


def is_machine(target: lldb.SBTarget) -> bool:
    return (target.GetExecutable().GetFilename() or "").endswith(IMAGE_SUFFIX)


def is_plain_function_pointer(kind: SBType, _: object = None) -> bool:
    module = kind.GetModule().GetFileSpec().GetFilename() or ""
    is_ours = module.endswith(IMAGE_SUFFIX) or kind.GetByteSize() == INT_SIZE
    return bool(is_ours and plain(kind).GetPointeeType().IsFunctionType())


def summary(value: lldb.SBValue, _: object) -> str:
    try:
        return str(function_summary(value)) if number_in(value) else ""
    except Unavailable:
        return ""


def declared_result(method: Candidate) -> SBType:
    owner = plain(method.owner)
    for member in map(owner.GetMemberFunctionAtIndex, range(owner.GetNumberOfMemberFunctions())):
        if (member.GetMangledName() or "").lstrip("\x01") == method.symbol:
            return member.GetReturnType()
    raise Unavailable("the module has no code for it")


class FlatRewriter(Rewriter):
    def rewrite(self, text: str, as_address: bool = False, as_number: bool = False) -> str:
        return str(super().rewrite(text))

    def to_host(self, number: str) -> str:
        return number

    def to_guest(self, pointer: str) -> str:
        return pointer

    def storage(self, text: str) -> str:
        return text

    def size_of(self, text: str, _kind: SBType) -> str:
        return f"sizeof({text})"

    def guest_spelling(self, text: str) -> str:
        return text

    def cast(self, type_text: str, operand: str, apply: Callable[[str, str], str]) -> str:
        return apply(type_text, self.loaded(operand))

    def loaded(self, text: str) -> str:
        """A function's name means the address of its code to LLDB, and a slot in the table to the program."""
        kind = self.type_of(text)
        is_address = kind.GetPointeeType().IsFunctionType() and text.lstrip("( ").startswith("&")
        if not self.in_guest or not (kind.IsFunctionType() or is_address):
            return self.folded(text, kind)
        return text if text.lstrip("( ").startswith("*") else f"((__typeof__(+({text}))){self.table_index(text)})"

    def folded(self, text: str, kind: SBType) -> str:
        """A number as a constant. LLDB's compiler converts between integers and floats; its interpreter cannot."""
        layout = FLOAT_LAYOUTS.get(kind.GetBasicType())
        is_number = layout or kind.GetTypeFlags() & lldb.eTypeIsInteger and kind.GetByteSize() <= 8
        if not is_number or CHANGES.search(text) or text[0].isdigit():
            return text
        value = evaluate(self.frame, text)
        if value.GetError().Fail():
            return text
        self.is_momentary = True
        if not layout:
            return f"(({kind.GetName()}){int.from_bytes(bytes_of(value), 'little')}ull)"
        number = struct.unpack(layout, bytes_of(value))[0].hex().replace("inf", "__builtin_inf()")
        return f"(({kind.GetName()}){number.replace('nan', NOT_A_NUMBER)})"

    # ---- Calls, which are made while the expression is being rewritten

    def call_of_value(self, text: str) -> str:
        kind, arguments = self.type_of(f"+({text})").GetPointeeType(), self.arguments()
        if not kind.IsFunctionType():
            called = self.call_of_operator(text, "operator()", arguments)
            if called is None:
                raise Unavailable("only a function, a pointer to one or an object with operator() can be called")
            return str(called)
        with calling("the function"):
            values = self.values(callees.candidate("", kind, None), arguments, True)
            request = {"target": self.number_now(f"+({text})"), "arguments": values}
            return self.call(request, kind.GetFunctionReturnType())

    def call_among(
        self, name: str, found: list[Candidate], whole: str | None, arguments: list[str], is_virtual: bool = True
    ) -> str:
        with calling(name):
            chosen = self.chosen(found, arguments, len(found) > 1 and whole is not None and self.is_constant(whole))
            values = self.values(chosen, arguments, not READS_ONLY.fullmatch(name))
            request: dict[str, Any] = {"arguments": values}
            if whole is not None and chosen.owner is not None:
                values.insert(0, self.converted(f"&({whole})", f"const {self.type_text(chosen.owner)} *"))
                request.update({"method": chosen.symbol} if is_virtual else {})
            if chosen.function:
                request["target"] = chosen.function.GetStartAddress().GetLoadAddress(self.target)
                return self.call(request, chosen.function.GetType().GetFunctionReturnType())
            if "method" not in request:
                raise Unavailable("the module has no code for it")
            # It may be pure virtual.
            return self.call({**request, "target": 0}, declared_result(chosen))

    def values(self, callee: Candidate, arguments: list[str], keeps_strings: bool) -> list[Any]:
        kinds = [*callee.parameters, *[None] * len(arguments)]
        return [self.value(text, kind, keeps_strings) for text, kind in zip(arguments, kinds)]

    def value(self, text: str, kind: SBType | None, keeps_strings: bool) -> Any:
        if text.startswith('"'):
            return self.string(ast.literal_eval(text).encode() + b"\0", keeps_strings)
        if kind is not None and kind.IsReferenceType():
            if not self.type_of(f"&({text})"):
                return {"pointee": self.value(text, kind.GetDereferencedType(), keeps_strings)}
            return self.converted(f"&({text})", f"const {self.type_text(kind.GetDereferencedType())} *")
        if kind is not None and is_aggregate(kind):
            if plain(self.type_of(text)).GetName() != plain(kind).GetName():
                raise Unavailable(f"{text} is no {kind.GetName()}")
            return bytes_of(evaluate(self.frame, text)).hex()
        if kind is not None:
            return self.converted(self.loaded(text), self.type_text(kind))
        promoted = evaluate(self.frame, f"+({self.loaded(text)})")
        data = bytes_of(promoted)
        is_float = promoted.GetType().GetBasicType() == lldb.eBasicTypeFloat
        return (struct.pack("<d", *struct.unpack("<f", data)) if is_float else data).hex()

    def converted(self, text: str, type_text: str) -> str:
        return bytes_of(evaluate(self.frame, f"({type_text})({text})")).hex()

    def string(self, data: bytes, is_kept: bool) -> Any:
        """As in GDB, one that the callee may keep comes from the program's `malloc`."""
        for malloc in callees.free_functions("::malloc", self.frame, self.memory.module) if is_kept else []:
            address = self.number_now(self.call_among("malloc", [malloc], None, [str(len(data))]))
            self.target.GetProcess().WriteMemory(address, data, lldb.SBError())
            return address.to_bytes(INT_SIZE, "little").hex()
        return {"pointee": data.hex()}

    def call(self, request: dict[str, Any], result: SBType) -> str:
        if CONDITIONAL & set(self.tokens.words[: self.tokens.position]):
            raise Unavailable("this engine would make a call after &&, || or ? whether the expression needs it or not")
        self.is_momentary = True
        details = json.dumps({**request, "thread": self.frame.GetThread().GetThreadID()}).encode().hex()
        command = f"process plugin packet send qredwarf.Run:{details}"
        debugger, context = self.target.GetDebugger(), lldb.SBExecutionContext(self.frame)
        # LLDB does not know that the program runs.
        execute(debugger, "settings set target.process.disable-memory-cache true", context)
        output = execute(debugger, command, context).GetOutput() or ""
        reply = output.partition("response: ")[2].strip()
        if not reply.isdigit():
            raise Unavailable(reply.removeprefix("E."))
        # LLDB reads its variables again after any write.
        self.target.GetProcess().WriteMemory(int(reply) - 1, b"\0", lldb.SBError())
        reply += "u"
        if result.IsReferenceType():
            return f"(**{self.pointer_at(reply, result.GetDereferencedType().GetPointerType())})"
        return f"(*{self.pointer_at(reply, result)})" if result.GetByteSize() else "((void)0)"


def rewriter_for(frame: SBFrame, base: str | None = None) -> Rewriter:
    return (FlatRewriter if is_machine(frame.GetThread().GetProcess().GetTarget()) else Rewriter)(frame, base)
