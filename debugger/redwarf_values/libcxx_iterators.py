"""libc++'s iterators, which show the element that they are at."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Callable

from .containers import Wrapper, chain, contents_of, decodes, require
from .libcxx import LEFT, PARENT, RIGHT, STD, bit_at, block_length, payload, stride
from .model import BYTE, Type, Unavailable, UnknownLayout, Value


@dataclass
class Position(Wrapper):
    # The element before this one, which is what a reverse iterator shows.
    previous: Callable[[], Value | None] | None = None


def position(item: Value | None, previous: Callable[[], Value | None] | None = None) -> Position:
    if not item:
        return Position("end", "end", previous=previous)
    item.read(1)
    return Position("", "", {"item": item}, item, previous=previous)


def in_node(value: Value, node: int, kind: Type) -> Value | None:
    _, offset, held = payload(kind)
    return value.at(node + offset, held) if node else None


def at_pointer(pointer: Value) -> Position:
    kind, address = pointer.type.pointee(), pointer.word()
    item = pointer.at(address, kind) if address else None
    return position(item, lambda: item and item.part(-stride(pointer, kind), kind))


@decodes(STD + "__(wrap|bounded)_iter<>")
def contiguous(value: Value) -> Position:
    return at_pointer(value.member("__i_", "__i", "__current_"))


@decodes(STD + "__bit_iterator<>")
def bit(value: Value) -> Position:
    word, index = value.at(value.number("__seg_"), BYTE), value.member("__ctz_").integer()
    require(index < 8 * value.memory.address_size)
    return position(bit_at(word, index) if word.address else None, lambda: bit_at(word, index - 1))


@decodes(STD + "__deque_iterator<>")
def in_deque(value: Value) -> Position:
    kind, address, block = value.type.argument(0), value.number("__ptr_"), value.number("__m_iter_")
    size, word = stride(value, kind), value.memory.word

    def previous() -> Value:
        end = word(block, -1) + block_length(size) * size if address == word(block) else address
        return value.at(end - size, kind)

    return position(value.at(address, kind) if address else None, previous)


@decodes(STD + "__list_(const_)?iterator<>")
def in_list(value: Value) -> Position:
    kind, node, links = value.type.argument(0), value.number("__ptr_"), 2 * value.memory.address_size
    # A size is a multiple of its alignment. Only the node's type tells whether a larger one moves the element.
    if stride(value, kind) % (2 * links) == 0:
        name = re.sub("__list_(const_)?iterator<", "__list_node<", value.type.name, count=1)
        links = payload(value.memory.type_named(name)).offset
    item = value.at(node + links, kind) if node else None
    return position(item, lambda: value.at(value.memory.word(node) + links, kind))


@decodes(STD + "__(forward_list|hash)_(const_)?(local_)?iterator<>")
def in_chain(value: Value) -> Position:
    return position(in_node(value, value.number("__ptr_", "__node_"), value.type.argument(0).pointee()))


@decodes(STD + "__tree_(const_)?iterator<>")
def in_tree(value: Value) -> Position:
    kind, node, word = value.type.argument(1).pointee(), value.number("__ptr_"), value.memory.word

    def is_child(child: int) -> bool:
        """The end node has other data where a parent would be."""
        try:
            parent = word(child, PARENT)
            return child in (word(parent, LEFT), word(parent, RIGHT))
        except Unavailable:
            return False

    def previous() -> Value | None:
        size = value.memory.address_size
        if left := word(node, LEFT):
            return in_node(value, [*chain(value, left, RIGHT * size)][-1], kind)
        for child in chain(value, node, PARENT * size):
            if not is_child(child):
                break
            if word(word(child, PARENT), LEFT) != child:
                return in_node(value, word(child, PARENT), kind)
        return None

    return position(in_node(value, node, kind) if node and is_child(node) else None, previous)


def position_of(iterator: Value) -> Position:
    found = at_pointer(iterator) if iterator.type.target() else contents_of(iterator)
    if not isinstance(found, Position):
        raise UnknownLayout("it wraps an iterator of another kind")
    return found


@decodes(STD + "(__(hash_)?map_(const_)?iterator|move_iterator)<>")
def adapted(value: Value) -> Position:
    return position_of(value.member("__i_", "__current_"))


@decodes(STD + "reverse_iterator<>")
def reverse(value: Value) -> Position:
    previous = position_of(value.member("current")).previous
    if not previous:
        raise UnknownLayout("its iterator cannot go back")
    return position(previous())
