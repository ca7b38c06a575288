"""Types, memory and values. Each debugger implements the first two. All addresses are the guest's."""

from __future__ import annotations

from functools import cached_property
from typing import Any, Callable, NamedTuple


class Unavailable(Exception):
    """There is no answer that is sure to be right."""


class Field(NamedTuple):
    name: str
    offset: int
    type: Type


class Type:
    """`name` and `fields` see through aliases. The fields include the bases that are not virtual."""

    native: Any
    name: str
    size: int
    fields: Callable[[], list[Field]]
    bases: Callable[[], list[Type]]
    # Of a pointer. Other types give None.
    target: Callable[[], Type | None]
    argument: Callable[[int], Type]

    @cached_property
    def parts(self) -> list[Field]:
        """The fields, then theirs, and so on, with offsets from the start of this type."""
        parts = self.fields()
        for part in parts:
            parts += [field._replace(offset=part.offset + field.offset) for field in part.type.fields()]
        return parts

    def find(self, *names: str) -> Field:
        """The nearest part with one of these names: libraries wrap their fields anew in each release."""
        for part in self.parts:
            if part.name in names:
                return part
        raise Unavailable(f"{self.name} has no member {names[0]}")


class Memory:
    address_size: int
    read: Callable[[int, int], bytes]
    types_named: Callable[[str], list[Type]]
    demangled: Callable[[str], str]

    def word(self, address: int, index: int = 0, signed: bool = False) -> int:
        size = self.address_size
        return int.from_bytes(self.read(address + index * size, size), "little", signed=signed)


class Value(NamedTuple):
    """It lies at `offset` in linear memory, or else in what `source` reads: registers, or an earlier copy."""

    type: Type
    memory: Memory
    offset: int
    source: Callable[[int, int], bytes] | None = None

    @property
    def address(self) -> int:
        if self.source:
            raise Unavailable("the value is not in linear memory")
        return self.offset

    def read(self, size: int) -> bytes:
        return (self.source or self.memory.read)(self.offset, size)

    def part(self, offset: int, kind: Type) -> Value:
        return self._replace(type=kind, offset=self.offset + offset)

    def member(self, *names: str) -> Value:
        return self.part(*self.type.find(*names)[1:])

    def number(self, *names: str) -> int:
        """A member as an unsigned number. Of a wrapper, such as a pair or an atomic, it is the first word."""
        member = self.member(*names)
        return int.from_bytes(member.read(min(member.type.size, self.memory.address_size)), "little")

    def at(self, address: int, kind: Type) -> Value:
        return Value(kind, self.memory, address)

    def holding(self, data: bytes, kind: Type) -> Value:
        return Value(kind, self.memory, 0, lambda offset, size: data[offset : offset + size])
