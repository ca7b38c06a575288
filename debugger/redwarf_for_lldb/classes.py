"""Virtual bases and dynamic types, from the guest's 4-byte virtual tables (Itanium C++ ABI, 2.5.2 and 2.9.5).

To LLDB a guest's class has no virtual table, and a virtual base is an empty one with a method `__virtual_N`. That
returns the base, whose offset lies N bytes before the table's address.
"""

import re

from .memory import Memory, Unavailable
from .pointers import demangled
from .values import Provider, bases, fields, is_aggregate, is_indirect, plain, referent

MAX_NAME = 4096


def virtual_base(base):
    """The real type and the N, if this base stands for a virtual one."""
    kind = base.GetType()
    if kind.GetByteSize() != 1 or kind.GetNumberOfMemberFunctions() != 1:
        return None
    method = kind.GetMemberFunctionAtIndex(0)
    slot = re.fullmatch(r"__virtual_(\d+)", method.GetName() or "")
    return slot and (method.GetReturnType(), int(slot[1]))


def ancestors(kind):
    """Every base of a class, each with the steps to it: an offset, or the N of a virtual base in a tuple."""
    for base in bases(kind):
        virtual = virtual_base(base)
        inner, step = (virtual[0], (virtual[1],)) if virtual else (base.GetType(), base.GetOffsetInBytes())
        yield inner, [step]
        yield from ((ancestor, [step, *steps]) for ancestor, steps in ancestors(inner))


def has_table(kind):
    """Whether a class starts with room that no member explains."""
    starts = [field.GetOffsetInBytes() for field in fields(kind)]
    for base in bases(kind):
        if virtual_base(base):
            continue
        inner, offset = base.GetType(), base.GetOffsetInBytes()
        if offset == 0 and has_table(inner):
            return True
        if inner.GetByteSize() > 1 or fields(inner):
            starts.append(offset)
    return min(starts, default=kind.GetByteSize()) >= 4


def needs_help(kind, _=None):
    return is_aggregate(kind) and not plain(kind).IsPolymorphicClass() and has_table(kind)


def base_address(memory, address, kind, slot):
    size = memory.address_size
    if not slot:
        raise Unavailable(f"the place of {kind.GetName()} is not known")
    return address + memory.word(memory.word(address, size) - slot, size, signed=True)


def read_name(memory, address):
    name = b""
    while b"\0" not in name and len(name) < MAX_NAME:
        name += memory.read(address + len(name), 16 - (address + len(name)) % 16)
    return name.split(b"\0")[0].decode("latin-1")


def whole_object(memory, address, kind):
    """The address and class of the object that this one is part of. It raises without run-time type information."""
    size = memory.address_size
    table = memory.word(address, size)
    to_top, type_info = memory.word(table - 2 * size, size, signed=True), memory.word(table - size, size)
    mangled = read_name(memory, memory.word(type_info + size, size))
    name = demangled(f"_ZTS{mangled}", memory.target).replace("typeinfo name for ", "", 1)
    for whole in memory.module.FindTypes(name) if name and type_info else []:
        if any(plain(ancestor).GetName() == plain(kind).GetName() for ancestor, _ in ancestors(whole)):
            return address + to_top, whole
    raise Unavailable("the object has no other class")


def is_base_part(value):
    return value.GetName() == plain(value.GetType()).GetName()


class Object(Provider):
    """The members of an object's dynamic type, with its virtual bases."""

    whole = None

    def read(self):
        self.object, self.whole = referent(self.value), None
        try:
            if not is_base_part(self.value):
                memory = Memory.of(self.object)
                address, kind = whole_object(memory, memory.address_of(self.object), self.object.GetType())
                self.whole = self.object = self.part("whole", memory.host(address), kind)
        except Unavailable:
            pass
        self.children = [*self.virtual_bases(), *self.object]
        order = [(virtual_base(base) or [base.GetType()])[0].GetName() for base in bases(self.object.GetType())]
        self.children.sort(key=lambda child: order.index(child.GetName()) if child.GetName() in order else len(order))
        self.count = len(self.children)

    def part(self, name, address, kind):
        return self.value.CreateValueFromAddress(name, address, kind).GetNonSyntheticValue()

    def virtual_bases(self):
        for kind, slot in filter(None, map(virtual_base, bases(self.object.GetType()))):
            try:
                memory = Memory.of(self.object)
                address = memory.host(base_address(memory, memory.address_of(self.object), kind, slot))
            except Unavailable:
                # Nothing can be read there, so each member shows an error.
                address = 1
            yield self.part(kind.GetName(), address, kind)

    def has_children(self):
        return True

    def get_type_name(self):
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

    def child(self, index):
        return self.children[index]

    def hidden_child(self, name):
        own = referent(self.value).GetChildMemberWithName(name) or self.object.GetChildMemberWithName(name)
        if own or name == "$$dereference$$":
            return own
        inherited = (child.GetSyntheticValue() or child for child in self.children if is_base_part(child))
        return next(filter(None, (base.GetChildMemberWithName(name) for base in inherited)), None)


def is_closure(kind, _=None):
    """All have the same name, and LLDB remembers by name that a type has no formatter."""
    return is_aggregate(kind) and plain(kind).GetName().endswith("(unnamed class)")


class Closure(Provider):
    """A lambda's captures, with `this` under its own name."""

    def read(self):
        self.object = referent(self.value)
        self.count = self.object.GetNumChildren()

    def child(self, index):
        child = self.object.GetChildAtIndex(index)
        if child.GetName() != "__this":
            return child
        return self.object.CreateChildAtOffset("this", fields(self.object.GetType())[index].GetOffsetInBytes(), child.GetType())

    def hidden_child(self, name):
        return next((child for child in map(self.child, range(self.count)) if child.GetName() == name), None)
