"""A pointer in linear memory has 4 bytes, so LLDB sees a structure: `__guest` is the number, `__host` has the type."""

import re

import lldb
from redwarf_values.names import ENUMERATOR_PREFIX, TABLE, TYPE_PREFIX

from .memory import Memory, Unavailable, facts
from .values import Provider, bytes_of, declared_type, is_aggregate, is_guest_pointer, is_indirect, plain, pointee, pointer_to

ANCHOR = "__anchor"
CHARACTERS = ("char", "signed char", "unsigned char", "wchar_t", "char8_t", "char16_t", "char32_t")


def leads_to_guest_pointer(kind, _=None):
    return is_indirect(kind) and is_guest_pointer(pointee(kind))


def is_named_after_pointer(kind, _=None):
    """An array of guest pointers, or a template with one among its arguments."""
    return (kind.IsArrayType() or is_aggregate(kind)) and TYPE_PREFIX in (kind.GetName() or "")


def source_name(name):
    """The name of a type that is built from guest pointers."""
    name = re.sub(rf"const {TYPE_PREFIX}([^\[<>,]*\*)", r"\1const", name).replace(TYPE_PREFIX, "")
    return re.sub(r"\* (?=[*&])", "*", name.replace("struct ", ""))


def target_type(kind):
    return pointee(declared_type(kind))


def is_function_pointer(kind):
    return plain(target_type(kind)).IsFunctionType()


def number_in(value):
    return int.from_bytes(bytes_of(value), "little")


def host_pointer(value):
    """A function pointer stays what it is to the program: an index into the table."""
    kind, number = value.GetType(), number_in(value)
    address = number if is_function_pointer(kind) or not number else Memory.of(value).host(number)
    return pointer_to(value, value.GetName() or "", address, target_type(kind))


def target_of(value):
    """What a guest pointer points at, now and after it changes: LLDB asks for a dereference only once.

    A child lies where its parent's value lies. So the target is a child of a second view of the pointer, the `ANCHOR`,
    whose value is the target's first byte.
    """
    anchor = value.CreateChildAtOffset(ANCHOR, 0, value.GetType())
    anchor.SetPreferSyntheticValue(True)
    target = anchor.CreateChildAtOffset(f"*{value.GetName() or ''}", 0, target_type(value.GetType()))
    # An editor then names it by its address, and not by a path through the anchor.
    target.SetSyntheticChildrenGenerated(True)
    return target


def function_table(memory):
    def read():
        members = memory.images[0].FindFirstType(TABLE).GetEnumMembers()
        return {member.GetValueAsUnsigned(): member.GetName().replace(ENUMERATOR_PREFIX, "", 1) for member in members}

    return facts.remember(memory.target, ("table", str(memory.module)), read)


def function_summary(value):
    memory = Memory.of(value)
    symbol = function_table(memory).get(number_in(value))
    if symbol is None:
        return ""
    matches = [match for image in memory.images for match in image.FindFunctions(symbol, lldb.eFunctionNameTypeFull)]
    line = matches[0].GetFunction().GetStartAddress().GetLineEntry() if len(matches) == 1 else None
    place = f" at {line.GetFileSpec().GetFilename()}:{line.GetLine()}" if line else ""
    return f"(wasm`{memory.demangled(symbol)}{place})"


def summary(value, _):
    value = value.GetNonSyntheticValue()
    try:
        if not number_in(value):
            return ""
        if is_function_pointer(value.GetType()):
            return function_summary(value)
    except Unavailable as reason:
        return f"<{reason}>"
    try:
        host = host_pointer(value)
        # With an empty summary LLDB would print the target too, and follow a ring of pointers until it crashes.
        return (host.GetSummary() or " ").replace(f"{host.GetValue()} ", "", 1)
    except Unavailable as reason:
        return f"<guest address {number_in(value):#x}: {reason}>"


class Pointer(Provider):
    """Its one child is what it points at. With the members as children, LLDB would take `p[1]` for the second one."""

    host = None

    def read(self):
        self.host = None
        self.host = host_pointer(self.value)
        self.count = int(self.host.GetValueAsUnsigned() != 0 and self.has_target())

    def has_target(self):
        target = plain(target_type(self.value.GetType()))
        return not target.IsFunctionType() and target.GetName() != "void"

    def has_children(self):
        return plain(target_type(self.value.GetType())).GetName() not in ("void", *CHARACTERS)

    def get_value(self):
        if self.value.GetName() != ANCHOR:
            return self.host
        address = self.host.GetValueAsUnsigned() if self.host else 0
        # LLDB 19 drops its reference to the result before it reads it.
        self.byte = self.value.CreateValueFromAddress("", address, self.value.GetTarget().GetBasicType(lldb.eBasicTypeChar))
        return self.byte

    def get_type_name(self):
        return declared_type(self.value.GetType()).GetDisplayTypeName()

    def child(self, _index):
        return target_of(self.value)

    def hidden_child(self, name):
        if not self.count:
            return None
        if name == "$$dereference$$":
            return self.child(0)
        is_reference = declared_type(self.value.GetType()).IsReferenceType()
        return self.child(0).GetChildMemberWithName(name) if is_reference else None


class Indirect(Provider):
    """A host pointer to a guest pointer, which LLDB would open as a structure."""

    def read(self):
        self.count = int(self.value.GetValueAsUnsigned() != 0 or self.value.GetType().IsReferenceType())

    def get_type_name(self):
        kind = self.value.GetType()
        if pointee(kind).IsTypedefType():
            return source_name(self.value.GetDisplayTypeName())
        # A cast made it, so it has no name.
        return declared_type(pointee(kind)).GetDisplayTypeName() + ("*" if kind.IsPointerType() else "&")

    def child(self, _index):
        return self.value.Dereference()

    def hidden_child(self, name):
        return self.child(0) if name == "$$dereference$$" else None


class Renamed(Provider):
    """A value as it is, with its type named as in the source."""

    def read(self):
        self.count, self.child = self.value.GetNumChildren(), self.value.GetChildAtIndex

    def get_type_name(self):
        return source_name(self.value.GetDisplayTypeName())

    def hidden_child(self, name):
        return self.value.GetValueForExpressionPath(name if name[0] == "[" else f".{name}")
