"""The contents of libc++'s and Rust's containers. LLDB's own formatters would read 8-byte pointers in them."""

import functools
import itertools
import re

import lldb
from redwarf_type_names import RUST_SLICE, RUST_TEXT, RUST_VEC, first_match

from .memory import Memory, Unavailable
from .pointers import is_guest_pointer, target_of, target_type
from .values import Provider, bytes_of, made_from, parts, plain, pointer_to, referent

MAX_TEXT = 1024
ESCAPES = dict(zip('\0\a\b\t\n\v\f\r\x1b"\\', '0abtnvfre"\\'))
UNITS = {"wchar_t": ("L", 4), "char8_t": ("u8", 1), "char16_t": ("u", 2), "char32_t": ("U", 4)}


def find(kind, *names):
    """The offset and type of the first member with one of these names: libraries wrap fields anew in each release."""
    for part, offset in parts(kind):
        if part.GetName() in names:
            return offset, part.GetType()
    raise Unavailable(f"{kind.GetName()} has no member {names[0]}")


class Container:
    """Each reader below returns a summary and, for a collection, its length and a function that makes an element."""

    def __init__(self, value):
        self.value = referent(value)
        self.kind = plain(self.value.GetType())
        self.memory = Memory.of(self.value)
        self.word_size = self.memory.address_size

    def number(self, *names):
        """The first word of a member."""
        offset, _ = find(self.kind, *names)
        return int.from_bytes(bytes_of(self.value)[offset : offset + self.word_size], "little")

    def word(self, address, index=0):
        return self.memory.word(address + index * self.word_size, self.word_size)

    def argument(self):
        return self.kind.GetTemplateArgumentType(0)

    def collection(self, length, address_of, kind):
        def element(index):
            return self.value.CreateValueFromAddress(f"[{index}]", self.memory.host(address_of(index)), kind)

        if length < 0:
            raise Unavailable("its length is negative")
        return f"size={length}", length, element

    def array(self, start, length, kind):
        return self.collection(length, lambda index: start + index * kind.GetByteSize(), kind)

    def linked(self, length, nodes, node_name):
        """`nodes` yields addresses. The type of a node is known to the allocator."""
        allocator = re.compile(rf"std::\w+::allocator<std::\w+::{node_name}<")
        kinds = (plain(part.GetType()) for part, _ in parts(self.kind))
        node = next((kind.GetTemplateArgumentType(0) for kind in kinds if allocator.match(kind.GetName() or "")), None)
        if not node:
            raise Unavailable("the type of its nodes is not known")
        offset, kind = find(node, "__value_")
        if re.match(r"std::\w+::__(hash_)?value_type<", plain(kind).GetName()):
            _, kind = find(kind, "__cc_", "__cc")
        seen = []

        def address_of(index):
            seen.extend(itertools.islice(nodes, max(0, index + 1 - len(seen))))
            return seen[index] + offset

        return self.collection(length, address_of, plain(kind))

    def chain(self, node, link):
        while node:
            yield node
            node = self.word(node, link)

    def text(self, start, length, unit="char"):
        prefix, size = UNITS.get(unit, ("", 1))
        data = self.memory.read(start, min(length, MAX_TEXT) * size)
        characters = data.decode({1: "utf-8", 2: "utf-16-le", 4: "utf-32-le"}[size], "surrogateescape" if size == 1 else "replace")
        return f'{prefix}"{"".join(map(escaped, characters))}"{"..." if length > MAX_TEXT else ""}', 0, None


def escaped(character):
    if character in ESCAPES:
        return "\\" + ESCAPES[character]
    code = ord(character)
    if character.isprintable():
        return character
    return f"\\x{code & 0xFF:02x}" if code < 0x80 or 0xDC80 <= code <= 0xDCFF else f"\\U{code:08x}"


def unit_name(container):
    return re.search(r"<(\w+)", container.kind.GetName())[1]


def string(it):
    """Read as bytes, because a module often has only a declaration of the class."""
    address, unit = it.memory.address_of(it.value), unit_name(it)
    first, size, last = (it.word(address, index) for index in range(3))
    top = 8 * it.word_size - 8
    if "::__2::" in it.kind.GetName():
        return it.text(first, size, unit) if last >> top & 0x80 else it.text(address, last >> top, unit)
    short = address + UNITS.get(unit, ("", 1))[1]
    return it.text(last, size, unit) if first & 1 else it.text(short, (first & 0xFF) >> 1, unit)


def string_view(it):
    return it.text(it.number("__data_", "__data"), it.number("__size_", "__size"), unit_name(it))


def vector(it):
    kind, start = it.argument(), it.number("__begin_")
    if plain(kind).GetBasicType() != lldb.eBasicTypeBool:
        return it.array(start, (it.number("__end_") - start) // (kind.GetByteSize() or 1), kind)

    def bit(index):
        return made_from(it.value, f"[{index}]", bytes([it.memory.word(start + index // 8, 1) >> index % 8 & 1]), kind)

    return f"size={it.number('__size_')}", it.number("__size_"), bit


def span(it):
    extent = re.search(r"(\d+)\w*>$", it.kind.GetName())
    is_fixed = it.kind.GetByteSize() == it.word_size
    return it.array(it.number("__data_", "__data"), int(extent[1]) if is_fixed else it.number("__size_", "__size"), it.argument())


def deque(it):
    kind, blocks, start = it.argument(), it.number("__begin_"), it.number("__start_")
    size = kind.GetByteSize() or 1
    per_block = 4096 // size if size < 256 else 16

    def address_of(index):
        block, place = divmod(start + index, per_block)
        return it.word(blocks, block) + place * size

    return it.collection(it.number("__size_"), address_of, kind)


def linked_list(it):
    return it.linked(it.number("__size_alloc_", "__size_"), it.chain(it.number("__next_"), 1), "__list_node")


def hash_table(it):
    nodes = it.chain(it.number("__p1_", "__first_node_"), 0)
    return it.linked(it.number("__p2_", "__size_"), nodes, "__hash_node")


def tree(it):
    def in_order(node):
        path = []
        while node or path:
            # A tree of 2**64 nodes is no deeper; one that is not constructed yet may have a cycle.
            path.extend(itertools.islice(it.chain(node, 0), 128))
            yield path[-1]
            node = it.word(path.pop(), 1)

    return it.linked(it.number("__pair3_", "__size_"), in_order(it.number("__pair1_", "__end_node_")), "__tree_node")


def owned_pointer(kind):
    """The offset and type of the guest pointer in a smart pointer."""
    start, holder = find(kind, "__ptr_")
    inner = [(0, holder), *((offset, part.GetType()) for part, offset in parts(holder))]
    return next(((start + offset, part) for offset, part in inner if is_guest_pointer(part)), (0, None))


def smart_pointer(it):
    offset, kind = owned_pointer(it.kind)
    if not kind:
        raise Unavailable("its pointer is of another kind")
    address = it.memory.host(int.from_bytes(bytes_of(it.value)[offset : offset + it.word_size], "little"))
    pointer = pointer_to(it.value, "pointer", address, target_type(kind))
    target = pointer.Dereference()
    return (target.GetSummary() or target.GetValue() or f"{address:#x}") if address else "nullptr", 1, lambda _: pointer


def rust_text(it):
    return it.text(it.number("data_ptr", "pointer"), it.number("length", "len"))


def rust_slice(it):
    return it.array(it.number("data_ptr"), it.number("length"), target_type(find(it.kind, "data_ptr")[1]))


def rust_vec(it):
    return it.array(it.number("pointer"), it.number("len"), it.argument())


def members(it):
    return "", it.value.GetNumChildren(), it.value.GetChildAtIndex


TEXTS = (string, string_view, rust_text)
LIBCXX = {
    "basic_string": string,
    "basic_string_view": string_view,
    "vector": vector,
    "span": span,
    "deque": deque,
    "list": linked_list,
    "(multi)?(map|set)": tree,
    "unordered_(multi)?(map|set)": hash_table,
    "(unique|shared|weak)_ptr": smart_pointer,
    r"forward_list|function|coroutine_handle|valarray|\w+_array|__\w+_iter(ator)?|ranges::ref_view": members,
}
READERS = [
    *((rf"std::__\w+::({names})<.*>", reader) for names, reader in LIBCXX.items()),
    (r"std::initializer_list<.*>", members),
    (RUST_TEXT, rust_text),
    (RUST_SLICE, rust_slice),
    (RUST_VEC, rust_vec),
]


@functools.lru_cache(maxsize=None)
def reader_by_name(name):
    return first_match(name, READERS)


def reader_of(kind):
    """Only a guest's containers have one. Of the declared ones, those of libc++'s second ABI count, which Wasm uses."""
    kind = plain(kind)
    reader = reader_by_name(kind.GetName() or "")
    if reader and ("::__2::" in kind.GetName() and not kind.fields or any(is_guest_pointer(p.GetType()) for p, _ in parts(kind))):
        return reader
    return None


def is_container(kind, _=None):
    return reader_of(kind) is not None


def is_text(kind, _=None):
    return reader_of(kind) in TEXTS


def is_collection(kind, _=None):
    return reader_of(kind) not in (None, *TEXTS)


def contents(value):
    container = Container(value)
    return (reader_of(container.kind) or members)(container)


def summary(value, _):
    address = f"{value.GetNonSyntheticValue().GetValue()} " if value.GetType().IsPointerType() else ""
    try:
        return address + contents(value)[0]
    except Unavailable as reason:
        return f"{address}<{reason}>"


class Elements(Provider):
    def read(self):
        _, self.count, self.child = contents(self.value)

    def hidden_child(self, name):
        index = re.fullmatch(r"\[(\d+)\]", name)
        if index:
            return self.child(int(index[1])) if int(index[1]) < self.count else None
        if name == "$$dereference$$" and self.count and reader_of(self.value.GetType()) is smart_pointer:
            offset, kind = owned_pointer(plain(self.value.GetType()))
            return target_of(self.value.CreateChildAtOffset("pointer", offset, kind).GetNonSyntheticValue())
        return referent(self.value).GetChildMemberWithName(name)
