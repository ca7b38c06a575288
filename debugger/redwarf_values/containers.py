"""What a decoder makes of a container, and which decoder a type has."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Iterator
from typing import Callable, Literal, NamedTuple

from .model import Type, Value


class Contents(NamedTuple):
    form: Literal["string", "array", "owner"]
    # As GDB's own printers word it. For a string it is the encoding, if the language has one.
    title: str
    length: int
    element: Callable[[int], Value]
    # The member that `*` and `[]` go through, if the elements lie in a row. It has their type.
    pointer: Value | None = None


Decoder = Callable[[Value], Contents]
DECODERS: dict[str, Decoder] = {}


def decodes(pattern: str) -> Callable[[Decoder], Decoder]:
    """Registers a decoder for the types of these names, with `<>` for a template's arguments. The first match wins."""
    return lambda decoder: DECODERS.setdefault(pattern.replace("<>", "<.*>"), decoder)


@functools.cache
def decoder_for(name: str) -> Decoder | None:
    """A class inside a template, such as `vector<int>::guard<int>`, is not the template."""
    outer, nested = name, 1
    while nested:
        outer, nested = re.subn(r"<[^<>]*>", "", outer)
    is_template = name[:1] == "&" or outer == name.split("<")[0]
    return next((decoder for pattern, decoder in DECODERS.items() if is_template and re.fullmatch(pattern, name)), None)


def row(title: str, first: Value, length: int, pointer: Value | None = None) -> Contents:
    return Contents("array", title, length, lambda index: first.part(index * first.type.size, first.type), pointer)


def array(title: str, pointer: Value, length: int, kind: Type) -> Contents:
    """`pointer` is the member that has the address of the first element."""
    start = int.from_bytes(pointer.read(pointer.memory.address_size), "little")
    return row(title, pointer.at(start, kind), length, pointer.part(0, kind))


def indexed(items: Iterator[Value]) -> Callable[[int], Value]:
    """Walks only as far as it is asked to, and only once."""
    (start,) = itertools.tee(items, 1)
    return lambda index: next(itertools.islice(itertools.tee(start)[1], index, None))
