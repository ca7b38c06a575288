"""Writes a call of a guest's function as an expression that fills the gate's block. docs/calls.md tells how.

The text calls nothing but the gate: where the compiler would call `memcpy`, it would find the guest's.
"""

from __future__ import annotations

import itertools
import re
from typing import Any

import lldb
from lldb import SBType
from redwarf_session import ask

from . import callees
from .callees import Candidate
from .classes import ancestors
from .memory import Unavailable
from .numbers import from_x87, is_quad
from .pointers import is_function_pointer
from .values import bytes_of, is_aggregate, is_guest_pointer, plain, pointee

STRING = re.compile(r'(?:u8|[uUL])?"(?:\\.|[^"\\])*"')
HOST_LONGS = (lldb.eBasicTypeLong, lldb.eBasicTypeUnsignedLong)
INTEGER_NAMES = {1: "char", 2: "short", 4: "int", 8: "long"}
ALIGNMENT = 16
# Calls run below this much room, so that one does not overwrite the result of another that ran before its turn.
SHARED_ROOM = 1024
LARGEST_TEMPORARY = 512
# LLDB reports this read as an error.
FAIL = "*(volatile unsigned char *)0"

serials = itertools.count()


def copy(destination: str, source: str, size: int) -> str:
    return f"for (int __i = 0; __i < {size}; __i++) ((char *)({destination}))[__i] = ((char *)({source}))[__i];"


class Stack:
    """The room that one expression takes on the guest's stack."""

    def __init__(self, plan: Any) -> None:
        self.base, self.pointer, self.free = plan["base"], plan["stackPointer"], plan["freeStack"]
        self.floor = self.free - SHARED_ROOM
        # The stack pointer's bytes before the expression.
        self.top = bytes.fromhex(plan["stackTop"])

    def take(self, size: int) -> int:
        self.free = (self.free - size - 1) // ALIGNMENT * ALIGNMENT
        self.floor = min(self.floor, self.free)
        if self.floor <= 0:
            raise Unavailable("it needs room on a stack in linear memory, and the module has none left")
        return int(self.free)

    def host(self, address: int) -> str:
        return f"{self.base + address:#x}ul"


class Call:
    """One call. `rewriter` is the `Rewriter` of its expression."""

    def __init__(self, rewriter: Any, callee: dict[str, Any], keeps_strings: bool = True) -> None:
        self.rewriter, self.keeps_strings = rewriter, keeps_strings
        thread = rewriter.frame.GetThread()
        top = thread.GetFrameAtIndex(0)
        place = {"tid": thread.GetThreadID(), "pc": top.GetPC(), "sp": top.GetSP(), "fp": top.GetFP()}
        roots = {name: str(top.FindRegister(name).GetValueAsUnsigned()) for name in ("r13", "r14")}
        self.plan = ask("call", thread={**place, **roots}, callee=callee)
        self.stack: Stack = rewriter.stack or Stack(self.plan)
        rewriter.stack, rewriter.is_momentary = self.stack, True
        self.function = rewriter.target.ResolveLoadAddress(self.plan["described"]).GetFunction()
        self.block = f"__block{next(serials)}"
        self.before: list[str] = []
        self.after: list[str] = []

    def text(self, arguments: list[str], this: str | None = None) -> str:
        """`this` is a guest address. Every argument is evaluated before the call's own room is in use."""
        plan, stack = self.plan, self.stack
        kinds = callees.described_by(self.function).parameters
        placed = plan["parameters"][this is not None :]
        if not plan["isTyped"] and "bufferAt" in plan:
            kinds = kinds[:-1]
        if len(placed) != len(kinds):
            raise Unavailable("the debug information does not show all of its parameters")
        if len(arguments) < len(kinds) or len(arguments) > len(kinds) and "bufferAt" not in plan:
            raise Unavailable(f"it takes {len(kinds)} argument{'s' * (len(kinds) != 1)}")
        if this is not None:
            self.store(plan["parameters"][0]["parts"][0]["at"], this)
        for argument, kind, place in zip(arguments, kinds, placed):
            self.pass_value(argument, kind, place)
        if "bufferAt" in plan:
            self.store(plan["bufferAt"], str(self.buffer(arguments[len(kinds) :])))
        value, is_address = self.result(plan["result"])
        words = memoryview(bytes.fromhex(plan["block"])).cast("Q")
        head = [f"unsigned long {self.block}[{len(words)}];"]
        head += [f"{self.block}[{at}] = {word}ul;" for at, word in enumerate(words) if word or at < 3]
        call = f"((void (*)(void *)){plan['gate']:#x}ul)({self.block});"
        if stack.pointer is not None:
            stack.take(0)
            pointer = f"*(unsigned {self.rewriter.word} *){stack.pointer:#x}ul"
            call = f"{{ auto __top = {pointer}; {pointer} = {stack.floor}; {call} {pointer} = __top; }}"
        whole = f"({{ {' '.join([*head, *self.before, call, *self.after])} {value}; }})"
        return str(self.rewriter.followed(f"(*{whole})" if is_address else whole))

    def store(self, at: int, number: str) -> None:
        self.before.append(f"{self.block}[{at // 8}] = {number};")

    def bound(self, argument: str, kind: SBType) -> str:
        """The address of the argument, as a value of that type."""
        name = f"__argument{next(serials)}"
        self.before.append(f"{self.rewriter.type_text(kind)} const &{name} = ({argument});")
        return f"&{name}"

    def pass_value(self, argument: str, kind: SBType, place: Any) -> None:
        rewriter, parts = self.rewriter, place.get("parts")
        if not self.plan["isTyped"] and self.is_address(argument):
            self.store(parts[0]["at"], self.pointer(argument))
        elif kind.IsPointerType() or kind.IsReferenceType():
            convert = self.pointer if kind.IsPointerType() else self.reference
            self.store(parts[0]["at"], convert(argument, pointee(kind)))
        elif is_guest_pointer(kind) and is_function_pointer(kind):
            self.store(parts[0]["at"], f"(unsigned long)({rewriter.loaded(argument)})")
        elif is_quad(kind) and not is_quad(rewriter.type_of(argument)):
            for part, half in zip(parts, self.halves(argument)):
                self.store(part["at"], half)
        elif parts is None:
            room = self.stack.take(place["size"])
            if place["isPinned"]:
                self.construct(room, argument, kind)
            else:
                self.before.append(copy(self.stack.host(room), self.bound(argument, kind), place["size"]))
            self.store(place["at"], str(room))
        else:
            source = self.bound(argument if is_aggregate(kind) else rewriter.loaded(argument), kind)
            for part in parts:
                start = f"(char *){source} + {part['offset']}"
                if part["size"] > 8:
                    self.before.append(copy(f"(char *){self.block} + {part['at']}", start, part["size"]))
                    continue
                number = f"*({'signed' if part['isSigned'] else 'unsigned'} {INTEGER_NAMES[part['size']]} *)({start})"
                self.store(part["at"], number if part["size"] == 8 else f"(unsigned){number}")

    def is_address(self, argument: str) -> bool:
        kind = self.rewriter.type_of(self.rewriter.loaded(argument))
        return bool(kind.IsPointerType() or kind.IsArrayType())

    def halves(self, argument: str) -> list[str]:
        """Of a number as Wasm's `long double`."""
        bits = from_x87(int.from_bytes(bytes_of(self.rewriter.now(f"(long double)({argument})"))[:10], "little"))
        return [f"{bits % 2**64}ul", f"{bits >> 64}ul"]

    def construct(self, room: int, argument: str, kind: SBType) -> None:
        """The caller makes the copy, and destroys it (Itanium C++ ABI, 3.1.2.3)."""
        module = self.rewriter.memory.module
        constructors = callees.special_members(kind, "", module)
        if not constructors:
            raise Unavailable(f"the module has no code that copies a {kind.GetDisplayTypeName()}")
        chosen = self.rewriter.chosen(constructors, [argument])
        self.before.append(f"{call_directly(self.rewriter, chosen).text([argument], str(room))};")
        for destructor in callees.special_members(kind, "~", module)[:1]:
            self.after.append(f"{call_directly(self.rewriter, destructor).text([], str(room))};")

    def pointer(self, argument: str, target: SBType | None = None) -> str:
        """As a guest address."""
        rewriter = self.rewriter
        if STRING.fullmatch(argument):
            return self.string(argument)
        argument = rewriter.loaded(argument)
        kind = rewriter.type_of(argument)
        if rewriter.is_integer(kind):
            return f"(unsigned long)({argument})"
        if not (kind.IsPointerType() or kind.IsArrayType() or kind.GetBasicType() == lldb.eBasicTypeNullPtr):
            raise Unavailable(f"a {kind.GetDisplayTypeName()} is no pointer" if kind else f"{argument} has no value")
        return str(rewriter.to_guest(rewriter.upcast(argument, target) if target else argument))

    def string(self, literal: str) -> str:
        """A function may keep it, so it comes from the program's allocator if there is one."""
        rewriter = self.rewriter
        size = rewriter.type_of(literal).GetByteSize()
        address = rewriter.allocated(size) if self.keeps_strings else None
        steps = copy(f"{self.stack.host(0)} + __at", literal, size)
        return f"({{ unsigned long __at = {address or self.stack.take(size)}; if (__at) {steps} __at; }})"

    def reference(self, argument: str, target: SBType) -> str:
        """As a guest address. What does not lie in linear memory is copied there."""
        rewriter, stack = self.rewriter, self.stack
        kind = rewriter.type_of(argument)
        is_derived = is_aggregate(kind) and plain(kind).GetName() != plain(target).GetName()
        if is_guest_pointer(target):
            argument = rewriter.storage(argument)
        source = self.bound(argument, kind if is_derived or is_guest_pointer(target) else target)
        size = (kind if is_derived else target).GetByteSize()
        # Most objects lie in linear memory already, and a large one would fill the stack for nothing.
        room = stack.take(size) if size <= LARGEST_TEMPORARY and stack.floor > 0 else 0
        name = f"__object{next(serials)}"
        limit = f"{1 << min(8 * rewriter.memory.address_size, 46):#x}"
        self.before.append(f"unsigned long {name} = (unsigned long){source};")
        move = f"{copy(stack.host(room), name, size)} {name} = {stack.host(room)};" if room else f"{FAIL};"
        self.before.append(f"if ({name} - {stack.host(0)} >= {limit}) {{ {move} }}")
        steps = next((steps for base, steps in ancestors(kind) if plain(base).name == plain(target).name), None)
        if is_derived and steps is None:
            raise Unavailable(f"a {kind.GetDisplayTypeName()} is no {target.GetDisplayTypeName()}")
        return f"(unsigned long){rewriter.through(name, steps, target) if is_derived else name} - {stack.host(0)}"

    def buffer(self, arguments: list[str]) -> int:
        rewriter, word = self.rewriter, self.rewriter.memory.address_size
        start = end = self.stack.take(2 * ALIGNMENT * len(arguments))
        for argument in arguments:
            kind = rewriter.type_of(rewriter.loaded(argument))
            if self.is_address(argument):
                size, name, value = word, INTEGER_NAMES[word], self.pointer(argument)
            elif kind.GetTypeFlags() & lldb.eTypeIsFloat and kind.GetByteSize() <= 8:
                size, name, value = 8, "double", argument
            elif rewriter.is_integer(kind) and kind.GetByteSize() <= 8:
                size = word if kind.GetBasicType() in HOST_LONGS else max(kind.GetByteSize(), 4)
                name, value = INTEGER_NAMES[size], rewriter.loaded(argument)
            elif is_quad(kind):
                size, name, value = 16, "__int128", f"*(__int128 *){self.bound(argument, kind)}"
            else:
                raise Unavailable("a variable argument must be a number or a pointer")
            end += -end % size
            self.before.append(f"*({name} *){self.stack.host(end)} = ({name})({value});")
            end += size
        return start

    def result(self, place: Any) -> tuple[str, bool]:
        """The statement that gives the result, and whether it gives its address."""
        rewriter = self.rewriter
        kind = callees.result_type(self.function, rewriter.target)
        if plain(kind).GetBasicType() == lldb.eBasicTypeVoid:
            if place.get("parts") != []:
                raise Unavailable("the type of its result is not known")
            return "(void)0", False
        if "parts" in place:
            at = place["parts"][0]["at"] if place["parts"] else 0
            return f"*{rewriter.pointer_at(f'(char *){self.block} + {at}', kind)}", False
        room = self.stack.take(place["size"])
        self.store(place["at"], str(room))
        return rewriter.pointer_at(self.stack.host(room), kind), True


def call_directly(rewriter: Any, chosen: Candidate, keeps_strings: bool = True) -> Call:
    if chosen.function is None:
        raise Unavailable("the module has no code for it. It may have been inlined, or never used")
    return Call(rewriter, {"address": chosen.function.GetStartAddress().GetLoadAddress(rewriter.target)}, keeps_strings)
