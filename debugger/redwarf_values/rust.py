"""The strings and collections of Rust's standard library. Titles are those of its own printers for GDB."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from .containers import Collection, Entry, Text, array, chain, checked_row, decodes, indexed, require, text
from .model import BYTE, Value

UNSIZED_TEXT = r"(str|std::path::Path|std::ffi::os_str::OsStr|core::ffi::c_str::CStr)"
COLLECTIONS = r"(alloc|std)::collections::(\w+::)+"
# How many of a hash table's control bytes are read at once.
CONTROL_CHUNK = 4096


def utf8(pointer: Value, length: int, name: str) -> Text:
    """The length of a C string counts its terminator."""
    is_terminated = "CStr" in name
    require(length >= is_terminated)
    return text(pointer, length - is_terminated, BYTE, "utf-8")


@decodes(rf"&(mut )?{UNSIZED_TEXT}|alloc::boxed::Box<{UNSIZED_TEXT}(,.*)?>|(alloc|std)::ffi::c_str::CString")
def borrowed_text(value: Value) -> Text:
    return utf8(value.member("data_ptr"), value.number("length"), value.type.name)


@decodes("alloc::string::String|std::path::PathBuf|std::ffi::os_str::OsString")
def owned_text(value: Value) -> Text:
    require(value.number("len") <= value.number("cap"))
    return utf8(value.member("ptr"), value.number("len"), "")


@decodes(r"&(mut )?\[.*\]|alloc::boxed::Box<\[.*>")
def slice_reference(value: Value) -> Collection:
    data, length = value.member("data_ptr"), value.number("length")
    return array(f"{value.type.name}(size={length})", data, length, data.type.pointee())


@decodes("alloc::vec::Vec<>")
def vec(value: Value) -> Collection:
    kind, length = value.type.argument(0), value.number("len")
    require(length <= value.number("cap") or not kind.size)
    return array(f"Vec(size={length})", value.member("ptr"), length, kind)


@decodes(COLLECTIONS + "BinaryHeap<>")
def heap(value: Value) -> Collection:
    elements = vec(value.member("data"))
    return replace(elements, title=f"BinaryHeap(size={elements.length})", pointer=None)


@decodes(COLLECTIONS + "VecDeque<>")
def deque(value: Value) -> Collection:
    kind, room = value.type.argument(0), value.number("cap")
    # Before Rust 1.67 it kept both ends.
    start = value.number("tail" if value.type.has("tail") else "head")
    length = (value.number("head") - start) % (room or 1) if value.type.has("tail") else value.number("len")
    require(max(start, length) <= room or not kind.size)
    ring = array("", value.member("ptr"), room, kind)
    return Collection(f"VecDeque(size={length})", length, lambda index: ring.element((start + index) % (room or 1)))


@decodes(COLLECTIONS + "LinkedList<>")
def linked_list(value: Value) -> Collection:
    head, length = value.member("head"), value.number("len")
    require(bool(head.word()) == bool(length))

    def elements() -> Iterator[Value]:
        node = head.type.pointee()
        return (value.at(at, node).member("element") for at in chain(value, head.word(), node.find("next").offset))

    return Collection(f"LinkedList(size={length})", length, indexed(elements() if length else iter(())))


def used_slots(controls: Value, count: int, used_bit: int) -> Iterator[int]:
    """The indices of the bytes whose top bit is `used_bit`."""
    for start in range(0, count, CONTROL_CHUNK):
        chunk = controls.part(start, BYTE).read(min(CONTROL_CHUNK, count - start))
        yield from (start + index for index, byte in enumerate(chunk) if byte >> 7 == used_bit)


def keyed(value: Value, length: int, entries: Iterator[Entry]) -> Collection:
    """A set is a map without values."""
    name = value.type.name.split("<")[0].split("::")[-1]
    is_map = name.endswith("Map")
    elements = indexed(entry if is_map else entry.key for entry in entries)
    return Collection(f"{name}(size={length})", length, elements, is_map)


@decodes(rf"({COLLECTIONS}|hashbrown::\w+::)Hash(Map|Set)<>")
def hash_table(value: Value) -> Collection:
    """The pairs lie below the control bytes, in reverse."""
    table = value.member("table")
    kind, length, count = table.type.argument(0), table.number("items"), table.number("bucket_mask") + 1
    require(count & count - 1 == 0 and length + table.number("growth_left") < count)
    controls = checked_row(value.at(table.number("ctrl"), BYTE), count if length else 0, 1)
    pairs = (controls.part(-(slot + 1) * kind.size, kind) for slot in used_slots(controls, count, 0))
    return keyed(value, length, (Entry(pair.member("__0"), pair.member("__1"), pair) for pair in pairs))


@decodes(COLLECTIONS + "BTree(Map|Set)<>")
def b_tree(value: Value) -> Collection:
    """A node that has children starts as a leaf does, and then has their addresses."""
    tree = value.member("map") if value.type.has("map") else value
    length = tree.number("length")
    if not length:
        return keyed(value, 0, iter(()))
    root, key, held = tree.member("root"), tree.type.argument(0), tree.type.argument(1)
    leaf = root.member("node").type.pointee()
    keys, values = leaf.find("keys").offset, leaf.find("vals").offset

    def walk(address: int, height: int) -> Iterator[Entry]:
        node = value.at(address, leaf)
        count = node.number("len")
        require(0 < count <= 11)
        for index in range(count + 1):
            if height:
                yield from walk(value.memory.word(address + leaf.size, index), height - 1)
            if index < count:
                yield Entry(node.part(keys + index * key.size, key), node.part(values + index * held.size, held))

    require(root.number("height") < 32 and 0 < value.at(root.number("node"), leaf).number("len") <= min(length, 11))
    return keyed(value, length, walk(root.number("node"), root.number("height")))
