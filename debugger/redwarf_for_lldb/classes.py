"""Virtual bases and dynamic types, from the guest's 4-byte virtual tables (Itanium C++ ABI, 2.5.2 and 2.9.5).

To LLDB a guest's class has no virtual table. The offset of `__virtual_N` lies N bytes before the table's address.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Optional

from lldb import SBType, SBValue
from redwarf_values.classes import whole_object
from redwarf_values.names import CAPTURED_THIS

from .memory import Memory, Unavailable, native_value
from .values import Provider, Type, is_aggregate, is_indirect, plain, referent, virtual_base


def ancestors(kind: SBType) -> Iterator[tuple[SBType, list[Any]]]:
    """Every base of a class, each with the steps to it: an offset, or the N of a virtual base in a tuple."""
    for base in plain(kind).bases:
        virtual = virtual_base(base)
        inner, step = (virtual[0], (virtual[1],)) if virtual else (base.GetType(), base.GetOffsetInBytes())
        yield inner, [step]
        yield from ((ancestor, [step, *steps]) for ancestor, steps in ancestors(inner))


def has_table(kind: SBType) -> bool:
    """Whether a class starts with room that no member explains."""
    bases = [base for base in plain(kind).bases if not virtual_base(base)]
    members = plain(kind).fields + [base for base in bases if base.type.GetByteSize() > 1 or plain(base.type).fields]
    is_inherited = any(base.byte_offset == 0 and has_table(base.type) for base in bases)
    return is_inherited or min((member.byte_offset for member in members), default=kind.GetByteSize()) >= 4


def needs_help(kind: SBType, _: Any = None) -> bool:
    return is_aggregate(kind) and not plain(kind).IsPolymorphicClass() and has_table(kind)


class Object(Provider):
    """The members of an object's dynamic type, with its virtual bases."""

    whole: Any = None

    def read(self) -> None:
        self.object, self.whole = referent(self.value), None
        with suppress(Unavailable):
            if self.value.GetName() != plain(self.value.type).GetName():
                whole = whole_object(Memory.of(self.object).value_of(self.object))
                self.whole = self.object = native_value(self.value, "whole", whole).GetNonSyntheticValue()
        self.children = [*self.virtual_bases(), *self.object]
        order = [base.native.GetName() for base in Type(self.object.type).bases()]
        self.children.sort(key=lambda child: order.index(child.GetName()) if child.GetName() in order else len(order))
        self.count, self.child = len(self.children), self.children.__getitem__

    def virtual_bases(self) -> Iterator[SBValue]:
        for kind, slot in filter(None, map(virtual_base, plain(self.object.type).bases)):
            # Nothing can be read here, so each member of a base whose place is not known shows an error.
            address = 1
            with suppress(Unavailable):
                _, memory, start, source = Memory.of(self.object).value_of(self.object)
                if slot and not source:
                    address = Memory.of(self.object).host(start + memory.word(memory.word(start) - slot, signed=True))
            yield self.value.CreateValueFromAddress(kind.GetName(), address, kind).GetNonSyntheticValue()

    def has_children(self) -> bool:
        return True

    def get_type_name(self) -> Optional[str]:
        # LLDB asks before it updates.
        self.update()
        if not self.whole:
            return None
        kind = self.value.GetType()
        # The printed address is that of the part.
        if is_indirect(kind) and referent(self.value).GetLoadAddress() != self.whole.GetLoadAddress():
            return None
        suffix = "" if not is_indirect(kind) else " *" if kind.IsPointerType() else " &"
        return self.whole.GetDisplayTypeName() + suffix

    def hidden_child(self, name: str) -> Optional[SBValue]:
        own = referent(self.value).GetChildMemberWithName(name) or self.object.GetChildMemberWithName(name)
        if own or name == "$$dereference$$":
            return own
        inherited = (it.GetSyntheticValue() or it for it in self.children if it.name == plain(it.type).GetName())
        return next(filter(None, (base.GetChildMemberWithName(name) for base in inherited)), None)


def is_closure(kind: SBType, _: Any = None) -> bool:
    """All have the same name, and LLDB remembers by name that a type has no formatter."""
    return is_aggregate(kind) and plain(kind).GetName().endswith("(unnamed class)")


class Closure(Provider):
    """A lambda's captures, with `this` under its own name."""

    def read(self) -> None:
        whole = referent(self.value)
        self.children = [
            whole.CreateChildAtOffset("this", field.byte_offset, field.type) if field.name == CAPTURED_THIS else child
            for field, child in zip(plain(whole.type).fields, whole)
        ]
        self.count, self.child = len(self.children), self.children.__getitem__

    def hidden_child(self, name: str) -> Optional[SBValue]:
        return next((child for child in self.children if child.GetName() == name), None)
