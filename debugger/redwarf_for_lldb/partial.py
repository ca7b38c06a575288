"""Shows what is left of a variable that an optimizer has kept in part. Its type is a stand-in that says what is lost.

A member that is whole is a value of its own type. Any other is the stand-in again, with the number of that part.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from lldb import SBType, SBValue
from redwarf_values import model
from redwarf_values.containers import Wrapper
from redwarf_values.names import PARTIAL_BYTES, PARTIAL_LOST, PARTIAL_PART, STAND_IN_TYPE

from .enums import is_enum, live_variant
from .memory import Memory, Unavailable
from .pointers import source_name
from .stand_ins import WHOLE, declared_in
from .tokens import Tokens
from .values import Provider, Type, bytes_of, field_names, made_from, persisted, plain

LOST = "<optimized out>"
# How the operand for a copy starts.
COPY = "(*(const __typeof__($"


class Part(NamedTuple):
    name: str
    offset: int
    type: SBType
    # Of a bit field: the type that has it and that type's offset, and the bytes that it touches.
    holder: tuple[SBType, int, range] | None = None


# By their numbers, less one. Number 0 is the whole variable.
parts: list[Part] = []


def is_stand_in(kind: SBType, _: Any = None) -> bool:
    return field_names(kind) == [PARTIAL_BYTES, PARTIAL_LOST, PARTIAL_PART, STAND_IN_TYPE]


class Partial:
    def __init__(self, value: SBValue) -> None:
        self.value = value.GetNonSyntheticValue()
        _, lost, part, typed = plain(self.value.GetType()).fields
        raw = bytes_of(self.value)
        self.data, self.marked = raw[: lost.byte_offset], raw[: part.byte_offset]
        self.lost = int.from_bytes(self.marked[len(self.data) :], "little")
        number = int.from_bytes(raw[part.byte_offset : typed.byte_offset], "little")
        self.part = parts[number - 1] if number else Part("", 0, declared_in(self.value.GetType()))

    def count_lost(self, places: range) -> int:
        return sum(self.lost >> place & 1 for place in places)

    def places(self, part: Part) -> range:
        return part.holder[2] if part.holder else range(part.offset, part.offset + part.type.GetByteSize())

    def read(self, offset: int, size: int) -> bytes:
        if self.count_lost(range(offset, offset + size)):
            raise Unavailable("it is optimized out")
        return self.data[offset : offset + size]

    def value_of(self, part: Part) -> SBValue:
        if self.count_lost(self.places(part)):
            if part not in parts:
                parts.append(part)
            number = (parts.index(part) + 1).to_bytes(4, "little")
            return made_from(self.value, part.name, self.marked + number, self.value.GetType())
        kind, offset = part.holder[:2] if part.holder else (part.type, part.offset)
        whole = made_from(self.value, part.name, self.data[offset : offset + kind.GetByteSize()], kind)
        whole = whole.GetNonSyntheticValue().GetChildMemberWithName(part.name) if part.holder else whole
        whole.SetPreferSyntheticValue(True)
        return whole

    @property
    def whole(self) -> SBValue | None:
        return None if self.count_lost(self.places(self.part)) else self.value_of(self.part._replace(name=WHOLE))

    @property
    def variant(self) -> Wrapper | None:
        """Of a Rust enum whose tag is left."""
        with suppress(Unavailable):
            return live_variant(model.Value(Type(self.part.type), Memory.of(self.value), self.part.offset, self.read))
        return None

    def members(self) -> Iterator[Part]:
        _, start, native, _ = self.part
        kind, places = Type(native), self.places(self.part)
        if self.count_lost(places) == len(places):
            return
        if is_enum(kind):
            children = (self.variant or Wrapper("", "")).children.items()
            yield from (Part(name, it.offset, it.type.native) for name, it in children if isinstance(it, model.Value))
        elif row := kind.element():
            yield from (Part(f"[{at}]", start + at * row[0].size, row[0].native) for at in range(row[1]))
        elif kind.fields:
            bases = [base for base in kind.plain.bases if Type(base.type).fields]
            for field in bases + kind.plain.fields:
                first, bits = 8 * start + field.bit_offset, field.bitfield_bit_size
                holder = (native, start, range(first // 8, (first + bits + 7) // 8)) if bits else None
                yield Part(field.name or "", start + field.byte_offset, field.type, holder)


def summary(value: SBValue, _: Any) -> str:
    try:
        partial = Partial(value)
    except Unavailable:
        return LOST
    if whole := partial.whole:
        return whole.GetSummary() or ""
    if is_enum(Type(partial.part.type)) and (variant := partial.variant):
        return variant.summary
    return "" if any(partial.members()) else LOST


class Members(Provider):
    whole: SBValue | None = None

    def read(self) -> None:
        partial = Partial(self.value)
        self.whole = partial.whole
        self.children = list(self.whole or map(partial.value_of, partial.members()))
        self.count, self.child = len(self.children), self.children.__getitem__

    def has_children(self) -> bool:
        self.update()
        return self.count > 0

    def get_type_name(self) -> str:
        declared = declared_in(self.value.GetType())
        with suppress(Unavailable):
            declared = Partial(self.value).part.type
        return source_name(declared.GetDisplayTypeName())

    def get_child_index(self, name: str) -> int | None:
        listed = [child.GetName() for child in self.children] if self.count else []
        return listed.index(name) if name in listed else super().get_child_index(name)

    def hidden_child(self, name: str) -> SBValue | None:
        return self.whole and (self.whole if name == WHOLE else self.whole.GetChildMemberWithName(name))


def member_named(value: SBValue, name: str) -> SBValue | None:
    """It may be inherited."""
    partial = Partial(value)
    bases = {base.name for base in plain(partial.part.type).bases}
    for part in partial.members():
        child = partial.value_of(part).GetNonSyntheticValue()
        if part.name in bases:
            child = member_named(child, name) if is_stand_in(child.GetType()) else child.GetChildMemberWithName(name)
        if child and (part.name == name or part.name in bases):
            return child.GetNonSyntheticValue()
    return None


def operand(variable: SBValue, tokens: Tokens) -> str:
    """Takes members and constant indices up to a part that is whole, and gives a copy that cannot be assigned to."""
    value, target = variable.GetNonSyntheticValue(), variable.GetTarget()
    is_first = tokens.position == 1
    while is_stand_in(value.GetType()):
        inner = Partial(value).whole
        if not inner and tokens.peek() in (".", "["):
            is_index, word = tokens.take() == "[", tokens.take()
            if is_index and not (re.fullmatch(r"\d+", word) and tokens.take() == "]"):
                raise Unavailable(f"part of {variable.GetName()} is optimized out, so its index must be a number")
            inner = member_named(value, f"[{word}]" if is_index else word)
        if not inner:
            break
        value = inner.GetNonSyntheticValue()
    is_partial = is_stand_in(value.GetType())
    # What is left of a part can only be printed.
    if is_partial and (tokens.peek() or not is_first or not any(Partial(value).members())):
        raise Unavailable("the value is optimized out, or part of it")
    # A bit field has the bytes of its neighbours too.
    data = bytes_of(value)
    if Type(value.GetType()).is_integer and len(data) <= 8:
        data = (value.GetValueAsSigned() % 256 ** len(data)).to_bytes(len(data), "little")
    copy = persisted(target, data, value.GetType())
    if not copy:
        raise Unavailable("the value is not in memory")
    return f"{COPY}{copy.GetName()[1:]}) *)&{copy.GetName()})"
