"""What a decoder makes of a container, and which decoder a type has.

A decoder reads a few words and checks them. Elements are read when a debugger asks, so its own limits hold.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Callable, NamedTuple, TypeVar, Union

from .model import Type, Unavailable, UnknownLayout, Value


class Entry(NamedTuple):
    """An element of a map. Some libraries keep keys and values apart, and have no `pair`."""

    key: Value
    value: Value
    pair: Value | None = None


class Address(NamedTuple):
    """A pointer that the program does not hold as such."""

    target: Value


Answer = Union[Value, Address, int, bool]


@dataclass
class Collection:
    # As the library's own printers for GDB word it.
    title: str
    length: int
    element: Callable[[int], Value | Entry]
    is_map: bool = False
    # The member that `[]` goes through, if the elements lie in a row. It has their type.
    pointer: Value | None = None
    # There are more than `length`, which is as far as it was worth counting.
    is_longer: bool = False
    # The methods that only this kind of container has. They take numbers and the bytes of strings.
    methods: dict[str, Callable[..., Answer]] = field(default_factory=dict)


@dataclass
class Text:
    first: Value
    length: int
    # A language that does not fix it leaves it to the debugger.
    encoding: str = ""
    pointer: Value | None = None
    methods: dict[str, Callable[..., Answer]] = field(default_factory=dict)

    def element(self, index: int) -> Value:
        return self.first.part(index * self.first.type.size, self.first.type)


@dataclass
class Wrapper:
    """A smart pointer, an optional, a cell or an iterator."""

    title: str
    # As LLDB's formatters word it.
    summary: str
    children: dict[str, Value | Address] = field(default_factory=dict)
    # What `*` and `->` reach, and the member that they go through.
    target: Value | None = None
    pointer: Value | None = None
    # It is shown as its target, if that is a number or a text.
    is_transparent: bool = False
    methods: dict[str, Callable[..., Answer]] = field(default_factory=dict)


Contents = Union[Collection, Text, Wrapper]
Decoder = Callable[[Value], Contents]
AnyDecoder = TypeVar("AnyDecoder", bound=Decoder)
Item = TypeVar("Item")

BY_NAME: dict[str, Decoder] = {}
BY_SHAPE: dict[Callable[[Type], bool], Decoder] = {}


def decodes(types: str | Callable[[Type], bool]) -> Callable[[AnyDecoder], AnyDecoder]:
    """Registers a decoder, by a pattern for names in which `<>` is any arguments, or by a test. The first one wins."""

    def register(decoder: AnyDecoder) -> AnyDecoder:
        if isinstance(types, str):
            BY_NAME[types.replace("<>", "<.*>")] = decoder
        else:
            BY_SHAPE[types] = decoder
        return decoder

    return register


def without_arguments(name: str) -> str:
    outer, nested = name.replace("->", ""), 1
    while nested:
        outer, nested = re.subn(r"<[^<>]*>", "", outer)
    return outer


@functools.cache
def decoder_named(name: str) -> Decoder | None:
    """A class inside a template, such as `vector<int>::guard<int>`, is not the template."""
    is_template = name[:1] == "&" or without_arguments(name) == name.split("<")[0]
    return next((decoder for pattern, decoder in BY_NAME.items() if is_template and re.fullmatch(pattern, name)), None)


def decoder_for(kind: Type) -> Decoder | None:
    return decoder_named(kind.name) or next((decoder for test, decoder in BY_SHAPE.items() if test(kind)), None)


def contents_of(value: Value) -> Contents:
    decode = decoder_for(value.type)
    if not decode:
        raise UnknownLayout(f"{value.type.name} is no container")
    return decode(value)


def is_simple(value: Value) -> bool:
    """Whether it is a number or a text, and so has no children."""
    if decoder_for(value.type):
        try:
            return isinstance(contents_of(value), Text)
        except Unavailable:
            return False
    return not (value.type.fields or value.type.element() or value.type.target())


def require(condition: object, reason: str = "it is not initialized") -> None:
    if not condition:
        raise Unavailable(reason)


def checked_row(first: Value, length: int, size: int) -> Value:
    """The first of so many elements, which must all lie in memory."""
    if length and size and not first.source:
        end = first.address + length * size
        require(first.address and end <= 1 << 8 * first.memory.address_size)
        first.memory.read(end - 1, 1)
    return first


def row(title: str, first: Value, length: int, size: int | None = None) -> Collection:
    step = first.type.size if size is None else size
    checked_row(first, length, step)
    return Collection(title, length, lambda index: first.part(index * step, first.type))


def array(title: str, pointer: Value, length: int, kind: Type, size: int | None = None) -> Collection:
    """`pointer` is the member that has the address of the first element."""
    elements = row(title, pointer.at(pointer.word(), kind), length, size)
    elements.pointer = pointer.part(0, kind) if kind.size else None
    return elements


def text(pointer: Value, length: int, unit: Type, encoding: str = "") -> Text:
    first = checked_row(pointer.at(pointer.word(), unit), length, unit.size)
    return Text(first, length, encoding, pointer.part(0, unit) if unit.native else None)


def indexed(items: Iterator[Item]) -> Callable[[int], Item]:
    """Walks only as far as it is asked to, and only once."""
    seen: list[Item] = []

    def element(index: int) -> Item:
        while len(seen) <= index:
            item = next(items, None)
            if item is None:
                raise Unavailable("it has fewer elements than it says")
            seen.append(item)
        return seen[index]

    return element


def chain(value: Value, node: int, link: int) -> Iterator[int]:
    """The nodes of a list. `link` is the offset in each of the pointer to the next."""
    seen = set()
    while node:
        require(node not in seen, "its links form a cycle")
        seen.add(node)
        yield node
        node = value.memory.word(node + link)
