"""Types, memory and values. Each debugger implements the first two. All addresses are the guest's."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any, Callable, NamedTuple


class Unavailable(Exception):
    """There is no answer that is sure to be right."""


class UnknownLayout(Unavailable):
    """The type is not built as its decoder expects, whatever its value."""


class Field(NamedTuple):
    name: str
    offset: int
    type: Type


class Type:
    """It sees through aliases and qualifiers. The defaults are those of a byte, which has no `native` type."""

    native: Any = None
    name = ""
    # It is 0 for a class that the module only declares.
    size = 1
    is_integer = False

    def read_fields(self) -> list[Field]:
        """With the bases that are not virtual. Those of a Rust enum are its variants."""
        return []

    def bases(self) -> list[Type]:
        return []

    def target(self) -> Type | None:
        """Of a pointer or a reference."""
        return None

    def element(self) -> tuple[Type, int] | None:
        """Of an array, with their number."""
        return None

    def enumerators(self) -> dict[int, str]:
        return {}

    def argument(self, index: int) -> Type:
        raise UnknownLayout(f"{self.name} has no template argument {index}")

    @cached_property
    def fields(self) -> list[Field]:
        return self.read_fields()

    def parts(self) -> Iterator[Field]:
        """The fields, then theirs, and so on, with offsets from the start of this type."""
        queue = list(self.fields)
        yield from queue
        for part in queue:
            inner = [Field(name, part.offset + offset, kind) for name, offset, kind in part.type.fields]
            yield from inner
            queue += inner

    def has(self, name: str) -> bool:
        return any(field.name == name for field in self.fields)

    def find(self, *names: str) -> Field:
        """The nearest part with one of these names: libraries wrap their fields anew in each release."""
        for part in self.parts():
            if part.name in names:
                return part
        raise UnknownLayout(f"it has no member {names[0]}")

    def pointee(self) -> Type:
        """What a pointer points at, or the first pointer inside a wrapper."""
        target = self.target() or next(filter(None, (part.type.target() for part in self.parts())), None)
        if not target:
            raise UnknownLayout(f"{self.name} is no pointer")
        return target


BYTE = Type()


class Memory:
    """One guest's linear memory, and what its module describes."""

    address_size: int
    read: Callable[[int, int], bytes]
    types_named: Callable[[str], list[Type]]
    demangled: Callable[[str], str]
    # The variables that Rust calls `<TYPE as TRAIT>::{vtable}`, with their addresses.
    rust_vtables: Callable[[], list[tuple[str, int]]]

    def word(self, address: int, index: int = 0, signed: bool = False) -> int:
        size = self.address_size
        return int.from_bytes(self.read(address + index * size, size), "little", signed=signed)

    def type_named(self, name: str) -> Type:
        for found in self.types_named(name):
            return found
        raise UnknownLayout(f"the module does not describe {name}")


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
        return (self.source or self.memory.read)(self.offset, size) if size else b""

    def integer(self, signed: bool = False) -> int:
        return int.from_bytes(self.read(self.type.size), "little", signed=signed)

    def part(self, offset: int, kind: Type) -> Value:
        return Value(kind, self.memory, self.offset + offset, self.source)

    def member(self, *names: str) -> Value:
        _, offset, kind = self.type.find(*names)
        return self.part(offset, kind)

    def word(self, index: int = 0) -> int:
        size = self.memory.address_size
        return int.from_bytes(self.part(index * size, BYTE).read(size), "little")

    def number(self, *names: str) -> int:
        """A member as an unsigned number. Of a wrapper, such as a pair or an atomic, it is the first word."""
        member = self.member(*names)
        return member.integer() if member.type.size < self.memory.address_size else member.word()

    def at(self, address: int, kind: Type) -> Value:
        return Value(kind, self.memory, address)

    def holding(self, data: bytes, kind: Type) -> Value:
        return Value(kind, self.memory, 0, lambda offset, size: data[offset : offset + size])
