"""Small helpers over LLDB's values and types."""

import lldb

from .memory import Unavailable

AGGREGATES = lldb.eTypeClassStruct | lldb.eTypeClassClass | lldb.eTypeClassUnion


def plain(kind):
    return kind.GetCanonicalType().GetUnqualifiedType()


def is_aggregate(kind):
    return bool(plain(kind).GetTypeClass() & AGGREGATES)


def is_indirect(kind):
    return kind.IsPointerType() or kind.IsReferenceType()


def pointee(kind):
    return kind.GetDereferencedType() if kind.IsReferenceType() else kind.GetPointeeType()


def referent(value):
    """LLDB also gives a type's formatter the pointers and references to that type."""
    value = value.GetNonSyntheticValue()
    return value.Dereference().GetNonSyntheticValue() if is_indirect(value.GetType()) else value


def fields(kind):
    kind = plain(kind)
    return [kind.GetFieldAtIndex(index) for index in range(kind.GetNumberOfFields())]


def bases(kind):
    kind = plain(kind)
    return [kind.GetDirectBaseClassAtIndex(index) for index in range(kind.GetNumberOfDirectBaseClasses())]


def parts(kind):
    """Every base and field inside a type, nearest first, each with its offset."""
    queue = [(kind, 0)]
    for outer, start in queue:
        for part in bases(outer) + fields(outer) if is_aggregate(outer) else []:
            queue.append((part.GetType(), start + part.GetOffsetInBytes()))
            yield part, queue[-1][1]


def bytes_of(value):
    error = lldb.SBError()
    size = value.GetByteSize()
    data = value.GetData().ReadRawData(error, 0, size) if size and value.GetError().Success() else None
    if data is None:
        raise Unavailable(value.GetError().GetCString() or "the value cannot be read")
    return data


def made_from(owner, name, data, kind):
    """A value of any type with these bytes. `owner` is a value or a target."""
    holder = lldb.SBData()
    holder.SetDataWithOwnership(lldb.SBError(), data, lldb.eByteOrderLittle, 8)
    return owner.CreateValueFromData(name, holder, kind)


def pointer_to(owner, name, address, kind):
    return made_from(owner, name, address.to_bytes(8, "little"), kind.GetPointerType())


class Provider:
    """LLDB's protocol for synthetic children. `read` sets `count`; `child` and `hidden_child` make values."""

    def __init__(self, value, _):
        self.value = value.GetNonSyntheticValue()

    def update(self):
        self.count, self.hidden = 0, []
        try:
            self.read()
        except Unavailable:
            self.count = 0
        return False

    def num_children(self):
        return self.count

    def get_child_at_index(self, index):
        try:
            return self.child(index) if index < self.count else self.hidden[index - self.count]
        except (Unavailable, IndexError):
            return None

    def get_child_index(self, name):
        """What is found by name gets an index past the listed children."""
        try:
            child = self.hidden_child(name)
        except Unavailable:
            return None
        if not child:
            return None
        self.hidden.append(child)
        return self.count + len(self.hidden) - 1
