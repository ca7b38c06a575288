"""libc++'s containers."""

import itertools
import re
from collections.abc import Iterator
from typing import Callable

from .containers import Contents, array, decodes, indexed, row
from .model import Unavailable, Value

STD = r"std::__\w+::"


def counted(value: Value, length: int, element: Callable[[int], Value]) -> Contents:
    name = re.sub(r"__\w+::|<.*", "", value.type.name)
    return Contents("array", f"{name} with {length} element{'s' * (length != 1)}", length, element)


@decodes(STD + "basic_string<>")
def string(value: Value) -> Contents:
    """Read as bytes, because a module often has only a declaration of the class."""
    word, unit = value.memory.address_size, value.memory.types_named(re.split("[<,>]", value.type.name)[1])[0]
    raw, is_alternate = value.read(3 * word), "::__2::" in value.type.name
    units = row("", value.part(0 if is_alternate else unit.size, unit), raw[-1] if is_alternate else raw[0] >> 1)
    if raw[-1] & 0x80 if is_alternate else raw[0] & 1:
        length = int.from_bytes(raw[word : 2 * word], "little")
        units = array("", value.part(0 if is_alternate else 2 * word, unit), length, unit)
    return units._replace(form="string", pointer=None)


@decodes(STD + "basic_string_view<>")
def string_view(value: Value) -> Contents:
    return span(value)._replace(form="string", title="")


@decodes(STD + "vector<bool,.*>")
def bit_vector(value: Value) -> Contents:
    start, length, kind = value.number("__begin_"), value.number("__size_"), value.type.argument(0)

    def bit(index: int) -> Value:
        return value.holding(bytes([value.memory.read(start + index // 8, 1)[0] >> index % 8 & 1]), kind)

    return Contents("array", f"std::vector<bool> of length {length}", length, bit)


@decodes(STD + "vector<>")
def vector(value: Value) -> Contents:
    kind, start = value.type.argument(0), value.number("__begin_")
    ends = value.number("__end_"), value.number("__cap_", "__end_cap_")
    length, capacity = ((end - start) // (kind.size or 1) for end in ends)
    if not 0 <= length <= capacity:
        raise Unavailable("it is not initialized")
    return array(f"std::vector of length {length}, capacity {capacity}", value.member("__begin_"), length, kind)


@decodes(STD + "span<>")
def span(value: Value) -> Contents:
    is_fixed = value.type.size == value.memory.address_size
    length = int(re.findall(r"\d+", value.type.name)[-1]) if is_fixed else value.number("__size_", "__size")
    return array(f"std::span of length {length}", value.member("__data_", "__data"), length, value.type.argument(0))


@decodes(STD + "deque<>")
def deque(value: Value) -> Contents:
    kind, blocks, start = value.type.argument(0), value.number("__begin_"), value.number("__start_")
    per_block, length = 4096 // kind.size if kind.size < 256 else 16, value.number("__size_")

    def element(index: int) -> Value:
        block, place = divmod(start + index, per_block)
        return value.at(value.memory.word(blocks, block) + place * kind.size, kind)

    return counted(value, length, element)


def linked(value: Value, length: int, nodes: Iterator[int]) -> Contents:
    """The type of a node is known to the allocator."""
    for part in value.type.parts:
        if re.match(rf"{STD}allocator<{STD}__\w+_node<", part.type.name):
            _, offset, kind = part.type.argument(0).find("__value_")
            if re.match(STD + "__(hash_)?value_type<", kind.name):
                kind = kind.find("__cc_", "__cc").type
            return counted(value, length, indexed(value.at(at + offset, kind) for at in nodes))
    raise Unavailable("the type of its nodes is not known")


def chain(value: Value, node: int, link: int) -> Iterator[int]:
    while node:
        yield node
        node = value.memory.word(node, link)


@decodes(STD + "list<>")
def linked_list(value: Value) -> Contents:
    return linked(value, value.number("__size_alloc_", "__size_"), chain(value, value.number("__next_"), 1))


@decodes(STD + "unordered_(multi)?(map|set)<>")
def hash_table(value: Value) -> Contents:
    return linked(value, value.number("__p2_", "__size_"), chain(value, value.number("__p1_", "__first_node_"), 0))


@decodes(STD + "(multi)?(map|set)<>")
def tree(value: Value) -> Contents:
    def in_order(node: int) -> Iterator[int]:
        path: list[int] = []
        while node or path:
            # A tree of 2**64 nodes is no deeper; one that is not constructed yet may have a cycle.
            path.extend(itertools.islice(chain(value, node, 0), 128))
            yield path[-1]
            node = value.memory.word(path.pop(), 1)

    return linked(value, value.number("__pair3_", "__size_"), in_order(value.number("__pair1_", "__end_node_")))


@decodes(STD + "(unique|shared|weak)_ptr<>")
def smart_pointer(value: Value) -> Contents:
    member = value.member("__ptr_")
    member = member if member.type.target() else member.member("__value_")
    if not (target := member.type.target()):
        raise Unavailable("its pointer is of another kind")
    return Contents("owner", re.sub(r"__\w+::|<.*", "", value.type.name), 1, lambda _: member, member.part(0, target))
