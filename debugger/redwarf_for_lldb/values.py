"""Small helpers over LLDB's values and types, and its types as the model of guest values sees them."""

from __future__ import annotations

import re
from typing import Any, Callable

import lldb
from lldb import SBType, SBValue
from redwarf_values import model
from redwarf_values.model import Unavailable
from redwarf_values.names import GUEST_ADDRESS, HOST_POINTER, VIRTUAL_BASE_PREFIX

AGGREGATES = lldb.eTypeClassStruct | lldb.eTypeClassClass | lldb.eTypeClassUnion


def plain(kind: SBType) -> SBType:
    return kind.GetCanonicalType().GetUnqualifiedType()


def is_aggregate(kind: SBType) -> bool:
    return bool(plain(kind).GetTypeClass() & AGGREGATES)


def is_indirect(kind: SBType) -> bool:
    return kind.IsPointerType() or kind.IsReferenceType()


def pointee(kind: SBType) -> SBType:
    return kind.GetDereferencedType() if kind.IsReferenceType() else kind.GetPointeeType()


def referent(value: SBValue) -> SBValue:
    """LLDB also gives a type's formatter the pointers and references to that type."""
    value = value.GetNonSyntheticValue()
    return value.Dereference().GetNonSyntheticValue() if is_indirect(value.GetType()) else value


def field_names(kind: SBType) -> list[str]:
    return [field.name for field in plain(kind).fields] if is_aggregate(kind) else []


def is_guest_pointer(kind: SBType, _: Any = None) -> bool:
    return kind.GetByteSize() <= 8 and field_names(kind) == [GUEST_ADDRESS, HOST_POINTER]


def declared_type(kind: SBType) -> SBType:
    """The pointer or reference type that a guest pointer has in the source."""
    declared = plain(kind).fields[1].GetType().GetArrayElementType()
    return declared if declared.IsReferenceType() else declared.GetPointeeType().GetPointerType()


def virtual_base(base: lldb.SBTypeMember) -> tuple[SBType, int] | None:
    """A virtual base is an empty one with a method `__virtual_N`, which returns it. This gives it and the N."""
    kind = base.GetType()
    if kind.GetByteSize() != 1 or kind.GetNumberOfMemberFunctions() != 1:
        return None
    method = kind.GetMemberFunctionAtIndex(0)
    slot = re.fullmatch(rf"{VIRTUAL_BASE_PREFIX}(\d+)", method.GetName() or "")
    return (method.GetReturnType(), int(slot[1])) if slot else None


class Type(model.Type):
    def __init__(self, native: SBType) -> None:
        self.native, self.plain = native, plain(native)
        self.name, self.is_aggregate = self.plain.GetName() or "", bool(self.plain.GetTypeClass() & AGGREGATES)
        self.size = self.plain.GetByteSize()
        # LLDB gives a class that is only declared an empty definition, and forgets that in an expression's result.
        if self.size == 1 and self.is_aggregate and not self.plain.fields and not self.plain.bases:
            self.size = int(self.plain.IsTypeComplete() and "::basic_string<" not in self.name.split(",")[0])
        self.is_integer = bool(self.plain.GetTypeFlags() & (lldb.eTypeIsInteger | lldb.eTypeIsEnumeration))

    def read_fields(self) -> list[model.Field]:
        members = self.plain.bases + self.plain.fields if self.is_aggregate and not self.target() else []
        return [model.Field(member.name or "", member.byte_offset, Type(member.type)) for member in members]

    def bases(self) -> list[model.Type]:
        return [Type((virtual_base(base) or [base.type])[0]) for base in self.plain.bases]

    def target(self) -> model.Type | None:
        return Type(pointee(declared_type(self.plain))) if self.is_aggregate and is_guest_pointer(self.plain) else None

    def element(self) -> tuple[model.Type, int] | None:
        length = self.plain.IsArrayType() and re.search(r"\[(\d+)\](\[\d+\])*$", self.name)
        return (Type(self.plain.GetArrayElementType()), int(length[1])) if length else None

    def enumerators(self) -> dict[int, str]:
        return {member.signed: member.name for member in self.plain.GetEnumMembers()}

    def argument(self, index: int) -> model.Type:
        found = self.plain.GetTemplateArgumentType(index)
        return Type(found) if found else super().argument(index)


def bytes_of(value: SBValue) -> bytes:
    error = lldb.SBError()
    size = value.GetByteSize()
    data = value.GetData().ReadRawData(error, 0, size) if size and value.GetError().Success() else None
    if data is None:
        raise Unavailable(value.GetError().GetCString() or "the value cannot be read")
    return data


def made_from(owner: Any, name: str, data: bytes, kind: SBType) -> SBValue:
    """A value of any type with these bytes. `owner` is a value or a target."""
    holder = lldb.SBData()
    holder.SetDataWithOwnership(lldb.SBError(), data, lldb.eByteOrderLittle, 8)
    return owner.CreateValueFromData(name, holder, kind)


def persisted(target: lldb.SBTarget, data: bytes, kind: SBType) -> SBValue | None:
    """A copy with a name such as `$3`. An expression can read it only if it lies in the process."""
    process, error = target.GetProcess(), lldb.SBError()
    address = process.AllocateMemory(len(data) or 1, lldb.ePermissionsReadable | lldb.ePermissionsWritable, error)
    if error.Fail() or data and process.WriteMemory(address, data, error) < len(data):
        return None
    copy = target.CreateValueFromAddress("copy", lldb.SBAddress(address, target), kind).GetNonSyntheticValue().Persist()
    copy.SetPreferSyntheticValue(True)
    return copy


def pointer_to(owner: Any, name: str, address: int, kind: SBType) -> SBValue:
    return made_from(owner, name, address.to_bytes(8, "little"), kind.GetPointerType())


class Provider:
    """LLDB's protocol for synthetic children. `read` sets `count`; `child` and `hidden_child` make values."""

    read: Callable[[], None]
    child: Callable[[int], SBValue]
    hidden_child: Callable[[str], SBValue | None]
    hidden: list[SBValue]

    def __init__(self, value: SBValue, _: Any) -> None:
        self.value = value.GetNonSyntheticValue()

    def update(self) -> bool:
        self.count, self.hidden = 0, []
        try:
            self.read()
        except Unavailable:
            self.count = 0
        return False

    def num_children(self) -> int:
        return self.count

    def get_child_at_index(self, index: int) -> SBValue | None:
        try:
            return self.child(index) if index < self.count else self.hidden[index - self.count]
        except (Unavailable, IndexError):
            return None

    def get_child_index(self, name: str) -> int | None:
        """What is found by name gets an index past the listed children."""
        try:
            child = self.hidden_child(name)
        except Unavailable:
            return None
        if not child:
            return None
        self.hidden.append(child)
        return self.count + len(self.hidden) - 1
