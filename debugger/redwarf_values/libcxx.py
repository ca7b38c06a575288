"""libc++'s strings and containers."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Callable

from . import methods
from .containers import (
    Collection,
    Contents,
    Entry,
    Text,
    array,
    chain,
    checked_row,
    contents_of,
    decodes,
    indexed,
    require,
    row,
    text,
)
from .model import BYTE, Field, Type, Unavailable, UnknownLayout, Value

STD = r"std::__\w+::"
# A forward list does not know its length.
MAX_COUNTED = 1000


def short_name(value: Value) -> str:
    return re.sub(r"__\w+::|<.*", "", value.type.name)


def counted(value: Value, length: int) -> str:
    return f"{short_name(value)} with {length} element{'s' * (length != 1)}"


def last_argument(kind: Type) -> int:
    return int(re.findall(r"\d+", kind.name)[-1])


def is_declared_string(kind: Type) -> bool:
    """The library has the definitions of `string` and `wstring`, and seldom has debug information."""
    return not kind.size and bool(re.match(STD + "basic_string<", kind.name))


def stride(value: Value, kind: Type) -> int:
    if not kind.size and not is_declared_string(kind):
        raise UnknownLayout(f"the module only declares {kind.name}")
    return kind.size or 3 * value.memory.address_size


def bit_at(first: Value, index: int) -> Value:
    byte = first.part(index // 8, BYTE).integer()
    return first.holding(bytes([byte >> index % 8 & 1]), first.memory.type_named("bool"))


@decodes(STD + "basic_string<>")
def string(value: Value) -> Text:
    """Read as bytes, since the class may be only declared. The second ABI, which Wasm uses, has the data first."""
    kind, word = value.type, value.memory.address_size
    if kind.size and kind.size != 3 * word:
        raise UnknownLayout("its allocator has a state")
    unit = kind.argument(0) if kind.size else value.memory.type_named(re.split("[<,>]", kind.name)[1])
    has_data_first = kind.find("__l").type.find("__data_").offset == 0 if kind.size else "::__2::" in kind.name
    # LLDB takes the elements of an array of declared strings to be one byte apart.
    require(kind.size or value.offset % word == 0, "its place is not known")
    raw = value.read(3 * word)
    first, length, last = (int.from_bytes(raw[at : at + word], "little") for at in range(0, 3 * word, word))
    if raw[-1] & 0x80 if has_data_first else raw[0] & 1:
        room = last ^ 1 << 8 * word - 1 if has_data_first else first ^ 1
        units = replace(text(value.part(0 if has_data_first else 2 * word, unit), length, unit), pointer=None)
    else:
        room = (3 * word - 1) // unit.size
        units = Text(value.part(0, unit), raw[-1]) if has_data_first else Text(value.part(unit.size, unit), raw[0] >> 1)
    require(units.length < room)
    return replace(units, methods={"capacity": lambda: room - 1})


@decodes(STD + "basic_string_view<>")
def string_view(value: Value) -> Text:
    return text(value.member("__data_", "__data"), value.number("__size_", "__size"), value.type.argument(0))


@decodes(STD + "vector<bool,.*>")
def bit_vector(value: Value) -> Collection:
    first, length = value.at(value.number("__begin_"), BYTE), value.number("__size_")
    require(length <= value.number("__cap_", "__cap_alloc_") * 8 * value.memory.address_size)
    checked_row(first, (length + 7) // 8, 1)
    return Collection(f"std::vector<bool> of length {length}", length, lambda index: bit_at(first, index))


@decodes(STD + "bitset<>")
def bitset(value: Value) -> Collection:
    length = last_argument(value.type)
    bits = Collection(f"std::bitset<{length}>", length, lambda index: bit_at(value, index))
    bits.methods["test"] = lambda index: methods.element_at(bits, index)
    bits.methods["count"] = lambda: bin(int.from_bytes(value.read((length + 7) // 8), "little")).count("1")
    return bits


def elements_up_to(value: Value, *end: str) -> int:
    count, rest = divmod(value.number(*end) - value.number("__begin_"), stride(value, value.type.argument(0)))
    require(count >= 0 and not rest)
    return count


def contiguous(value: Value, length: int, *pointer: str) -> Collection:
    kind = value.type.argument(0)
    return array(f"{short_name(value)} of length {length}", value.member(*pointer), length, kind, stride(value, kind))


@decodes(STD + "vector<>")
def vector(value: Value) -> Collection:
    length, capacity = elements_up_to(value, "__end_"), elements_up_to(value, "__cap_", "__end_cap_")
    require(length <= capacity and bool(capacity) == bool(value.number("__begin_")))
    elements = contiguous(value, length, "__begin_")
    return replace(elements, title=f"{elements.title}, capacity {capacity}", methods={"capacity": lambda: capacity})


@decodes(STD + "valarray<>")
def valarray(value: Value) -> Collection:
    return contiguous(value, elements_up_to(value, "__end_"), "__begin_")


@decodes(STD + "span<>|std::initializer_list<>")
def span(value: Value) -> Collection:
    is_fixed = value.type.size == value.memory.address_size
    length = last_argument(value.type) if is_fixed else value.number("__size_", "__size")
    return contiguous(value, length, "__data_", "__data", "__begin_")


@decodes(STD + "array<>")
def fixed_array(value: Value) -> Collection:
    kind, length = value.type.argument(0), last_argument(value.type)
    return row(f"std::array of length {length}", value.part(0, kind), length, stride(value, kind))


@decodes(lambda kind: is_declared_string((kind.element() or [BYTE])[0]))
def array_of_declared_strings(value: Value) -> Collection:
    """A debugger would look for each at the address of the first."""
    kind, length = value.type.element() or (BYTE, 0)
    return row("", value.part(0, kind), length, stride(value, kind))


def block_length(size: int) -> int:
    """How many elements a deque keeps together."""
    return 4096 // size if size < 256 else 16


@decodes(STD + "deque<>")
def deque(value: Value) -> Collection:
    kind, blocks, start = value.type.argument(0), value.number("__begin_"), value.number("__start_")
    size, length = stride(value, kind), value.number("__size_")
    block_count = (value.number("__end_") - blocks) // value.memory.address_size
    require(value.number("__first_") <= blocks and start + length <= block_count * block_length(size))

    def element(index: int) -> Value:
        block, place = divmod(start + index, block_length(size))
        return value.at(value.memory.word(blocks, block) + place * size, kind)

    return Collection(counted(value, length), length, element)


@decodes(STD + "(stack|queue|priority_queue)<>")
def adaptor(value: Value) -> Contents:
    inner = contents_of(value.member("c"))
    if not isinstance(inner, Collection):
        return inner
    end = "back" if short_name(value) == "std::stack" else "front"
    title = f"{short_name(value)} wrapping: {inner.title}"
    return replace(inner, title=title, pointer=None, methods={"top": lambda: methods.call(inner, end)})


def payload(node: Type) -> Field:
    """A map wraps its pairs once more."""
    field = node.find("__value_")
    is_wrapped = re.match(STD + "__(hash_)?value_type<", field.type.name)
    return field._replace(type=field.type.find("__cc_", "__cc").type) if is_wrapped else field


def node_type(container: Type) -> Type:
    """The container's allocator is one for nodes."""
    for part in container.parts():
        if re.match(rf"[\w:]+<{STD}__(list|forward_list|tree|hash)_node<", part.type.name):
            node = part.type.argument(0)
            return node.target() or node
    raise UnknownLayout("the type of its nodes is not known")


def linked(value: Value, length: int, nodes: Iterator[int]) -> Collection:
    _, offset, kind = payload(node_type(value.type)) if length else Field("", 0, BYTE)
    is_map = short_name(value).endswith("map")

    def element(node: int) -> Value | Entry:
        held = value.at(node + offset, kind)
        return Entry(held.member("first"), held.member("second"), held) if is_map else held

    return Collection(counted(value, length), length, indexed(map(element, nodes)), is_map)


@decodes(STD + "list<>")
def linked_list(value: Value) -> Collection:
    first, last, length = value.number("__next_"), value.number("__prev_"), value.number("__size_alloc_", "__size_")
    end = value.memory.word(first)
    require(end and end == value.memory.word(last, 1) and (first == end) == (length == 0))
    return linked(value, length, itertools.takewhile(end.__ne__, chain(value, first, value.memory.address_size)))


@decodes(STD + "forward_list<>")
def forward_list(value: Value) -> Collection:
    nodes = list(itertools.islice(chain(value, value.number("__before_begin_"), 0), MAX_COUNTED + 1))
    elements = linked(value, min(len(nodes), MAX_COUNTED), iter(nodes))
    if len(nodes) > MAX_COUNTED:
        return replace(elements, title=elements.title.replace("with", "with over"), is_longer=True)
    return elements


def key_test(kind: Type, wanted: int | bytes) -> Callable[[Value], bool]:
    if isinstance(wanted, int) and kind.is_integer:
        return lambda key: key.integer() == wanted % 256**kind.size
    is_text = isinstance(wanted, bytes) and re.match(STD + "basic_string(_view)?<char[,>]", kind.name)
    require(is_text, "a key can be looked up only if it is an integer or a string")

    def is_wanted(key: Value) -> bool:
        units = contents_of(key)
        return isinstance(units, Text) and units.first.read(units.length) == wanted

    return is_wanted


def searchable(value: Value, elements: Collection, comparison: int) -> Collection:
    """`comparison` is the index in a set's template of what compares keys. Only the library's own are known."""

    def matches(wanted: int | bytes) -> Iterator[Value]:
        compare = value.type.argument(comparison + elements.is_map)
        require(re.match(STD + "(less|greater|equal_to)<", compare.name), "the program compares the keys itself")
        is_wanted = key_test(value.type.argument(0), wanted)
        for element in map(elements.element, range(elements.length)):
            key, held = element[:2] if isinstance(element, Entry) else (element, element)
            if is_wanted(key):
                yield held

    def look_up(wanted: int | bytes) -> Value:
        for held in matches(wanted):
            return held
        raise Unavailable("it has no such key")

    elements.methods = {"operator[]": look_up, "at": look_up, "contains": lambda key: any(matches(key))}
    elements.methods["count"] = lambda key: len([*matches(key)])
    return elements


@decodes(STD + "unordered_(multi)?(map|set)<>")
def hash_table(value: Value) -> Collection:
    first, length = value.number("__p1_", "__first_node_"), value.number("__p2_", "__size_")
    require(bool(first) == bool(length) and (not length or value.number("__bucket_list_")))
    checked_row(value.at(first, BYTE), min(length, 1), 1)
    return searchable(value, linked(value, length, chain(value, first, 0)), 2)


# The words that a node of a tree starts with. The root is the left child of the end node, which has no others.
LEFT, RIGHT, PARENT = range(3)


@decodes(STD + "(multi)?(map|set)<>")
def tree(value: Value) -> Collection:
    word = value.memory.word
    root, length = value.number("__pair1_", "__end_node_"), value.number("__pair3_", "__size_")
    require(bool(root) == bool(length))
    require(not root or word(word(root, PARENT), LEFT) == root != word(root, LEFT))

    def in_order(node: int) -> Iterator[int]:
        path: list[int] = []
        seen = set()
        while node or path:
            path += chain(value, node, 0)
            node = path.pop()
            require(node not in seen, "its links form a cycle")
            seen.add(node)
            yield node
            node = word(node, RIGHT)

    return searchable(value, linked(value, length, in_order(root)), 1)
