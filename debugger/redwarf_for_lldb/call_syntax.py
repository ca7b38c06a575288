"""The rewriter's part in calls: what is being called, by a name, an object or a pointer."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import lldb
from lldb import SBType
from redwarf_session import READS_ONLY, ask

from . import callees
from .call_text import FAIL, Call, Stack, call_directly
from .callees import Candidate
from .memory import Unavailable
from .pointers import is_function_pointer
from .values import bytes_of, is_guest_pointer, pointee


@contextlib.contextmanager
def calling(name: str) -> Iterator[None]:
    try:
        yield
    except Unavailable as reason:
        if str(reason).startswith("cannot call"):
            raise
        raise Unavailable(f"cannot call {name}: {reason}") from None


class Calls:
    """Mixed into `Rewriter`. A `call_of` that gives None has taken none of its tokens."""

    # Set once the expression has a call.
    stack: Stack | None = None

    def arguments(self: Any) -> list[str]:
        tokens, found = self.tokens, []
        tokens.take(["("])
        while tokens.peek() != ")":
            found.append(self.expression((")", ",")))
            if tokens.peek() != ")":
                tokens.take([","])
        tokens.take()
        return found

    def call_of_name(self: Any, name: str) -> str | None:
        module, operand = self.memory.module, self.type_of(self.name(name))
        if operand and not operand.IsFunctionType() and not operand.GetName().startswith("<"):
            return None
        scope, _, last = name.rpartition("::")
        this = self.name("this") if self.frame.FindVariable("this") else None
        owner = self.type_named(scope) if scope else this and self.type_of(f"*{this}")
        found = callees.methods(owner, last, module) if owner else []
        if any(it.owner for it in found) and not this:
            raise Unavailable(f"cannot call {name} without an object")
        if any(it.owner for it in found):
            return str(self.call_among(name, found, f"(*{this})", self.arguments(), is_virtual=not scope))
        found = found or callees.free_functions(name, self.frame, module)
        if not found and not self.type_named(name):
            raise Unavailable(f"cannot call {name}: the module describes no function of that name")
        return str(self.call_among(name, found, None, self.arguments())) if found else None

    def call_of_method(self: Any, text: str, operator: str, name: str) -> str | None:
        if not self.in_guest or self.tokens.peek() != "(":
            return None
        is_pointer = operator == "->" or self.type_of(self.loaded(text)).IsPointerType()
        whole = f"(*{self.as_pointer(text)})" if is_pointer else text
        scope, _, last = name.rpartition("::")
        found = callees.methods(self.type_named(scope) if scope else self.type_of(whole), last, self.memory.module)
        return str(self.call_among(name, found, whole, self.arguments(), is_virtual=not scope)) if found else None

    def call_of_operator(self: Any, text: str, name: str, arguments: list[str]) -> str | None:
        found = callees.methods(self.type_of(text), name, self.memory.module) if self.in_guest else []
        return str(self.call_among(name, found, text, arguments)) if found else None

    def call_of_value(self: Any, text: str) -> str:
        kind, arguments = self.type_of(text), self.arguments()
        if not (is_guest_pointer(kind) and is_function_pointer(kind)):
            called = self.call_of_operator(text, "operator()", arguments)
            if called is None:
                raise Unavailable("only a function, a pointer to one or an object with operator() can be called")
            return str(called)
        with calling("the function"):
            slot = self.number_now(self.loaded(text))
            return Call(self, {"slot": slot}).text(arguments) if slot else FAIL

    def call_among(
        self: Any, name: str, found: list[Candidate], whole: str | None, arguments: list[str], is_virtual: bool = True
    ) -> str:
        with calling(name):
            chosen = self.chosen(found, arguments, len(found) > 1 and whole is not None and self.is_constant(whole))
            if whole is None or chosen.owner is None:
                return call_directly(self, chosen, not READS_ONLY.fullmatch(name)).text(arguments)
            place = {"tid": self.frame.GetThread().GetThreadID(), "pc": self.frame.GetPC()}
            if not is_virtual or not ask("isVirtual", **place, method=chosen.symbol):
                call = call_directly(self, chosen)
                return call.text(arguments, call.reference(whole, chosen.owner))
            address = self.number_now(self.to_guest(self.upcast(f"(&{whole})", chosen.owner)))
            if not address:
                return FAIL
            return Call(self, {"object": address, "method": chosen.symbol}).text(arguments, str(address))

    def is_constant(self: Any, text: str) -> bool:
        """The types that LLDB gives a script have lost that."""
        return bool(self.ask(f"(char (*)[1 + __is_const(__typeof__(({text})))])0").GetByteSize() == 2)

    def chosen(self: Any, found: list[Candidate], arguments: list[str], is_constant: bool = False) -> Candidate:
        def parameter(kind: SBType) -> str:
            if is_guest_pointer(kind):
                return "unsigned"
            return f"{self.type_text(pointee(kind))} &" if kind.IsReferenceType() else self.type_text(kind)

        def rank(overloads: list[Candidate]) -> int | None:
            lists = (", ".join([*map(parameter, it.parameters), *["..."] * it.is_variadic]) for it in overloads)
            declared = " ".join(f"static char (*f({it}))[{at + 1}];" for at, it in enumerate(lists))
            given = ", ".join(map(self.loaded, arguments))
            picked = self.ask(f"({{ struct __o {{ {declared} }}; (decltype(__o::f({given})))0; }})")
            return picked.GetByteSize() - 1 if picked else None

        return callees.choose(found, arguments, is_constant, rank)

    def allocated(self: Any, size: int) -> str | None:
        """The guest address of that much memory from the program's allocator, if it has one that can be called."""
        with contextlib.suppress(Unavailable):
            for malloc in callees.free_functions("::malloc", self.frame, self.memory.module):
                room = self.loaded(call_directly(self, malloc).text([str(size)]))
                return str(self.to_guest(room) if self.type_of(room).IsPointerType() else room)
        return None

    def number_now(self: Any, text: str) -> int:
        """Which function a pointer or an object leads to must be known before the expression runs.

        This gives 0 if it is not. The call then fails, but only if the expression gets as far.
        """
        self.is_momentary = True
        value = self.now(f"(unsigned long)({text})")
        return int.from_bytes(bytes_of(value), "little") if value.GetError().Success() else 0


@contextlib.contextmanager
def keeping_stack_pointer(rewriter: Any) -> Iterator[None]:
    """After a trap in a call, LLDB puts only the registers back."""
    thread = rewriter.frame.GetThread()
    depth = thread.GetFrameAtIndex(0).GetSP()
    try:
        yield
    finally:
        stack = rewriter.stack
        if stack and stack.pointer is not None and thread.GetFrameAtIndex(0).GetSP() == depth:
            thread.GetProcess().WriteMemory(stack.pointer, stack.top, lldb.SBError())
