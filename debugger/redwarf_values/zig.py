"""Zig's slices, optionals and unions, and the containers of its standard library, as its LLVM back end has them."""

from __future__ import annotations

from typing import Callable

from .containers import Collection, Contents, Entry, Wrapper, array, checked_row, decodes, indexed, require, text
from .model import BYTE, Type, Value
from .rust import used_slots


def null() -> Wrapper:
    return Wrapper("null", "null")


def transparent(label: str, held: Value) -> Wrapper:
    return Wrapper("", "", {label: held}, held, is_transparent=True)


@decodes(r"\[(:.*)?\].*")
def slice_of(value: Value) -> Contents:
    """An optional slice has the type of the slice."""
    pointer, length = value.member("ptr"), value.number("len")
    if not pointer.word():
        return null()
    if value.type.name.endswith("u8") and pointer.type.pointee().size == 1:
        return text(pointer, length, pointer.type.pointee(), "utf-8")
    return array(f"{value.type.name} of length {length}", pointer, length, pointer.type.pointee())


@decodes(r"\?.*")
def optional(value: Value) -> Wrapper:
    is_some = value.number("some")
    require(is_some <= 1)
    return transparent("data", value.member("data")) if is_some else null()


@decodes(lambda kind: "!" in kind.name and sorted(field.name for field in kind.fields) == ["tag", "value"])
def error_union(value: Value) -> Wrapper:
    """The compiler describes an error only as a number."""
    error = value.number("tag")
    return Wrapper(f"error {error}", f"error {error}") if error else transparent("value", value.member("value"))


def is_tagged_union(kind: Type) -> bool:
    return len(kind.fields) == 2 and kind.has("tag") and any(it.type.name.endswith(":Payload") for it in kind.fields)


@decodes(is_tagged_union)
def tagged_union(value: Value) -> Wrapper:
    tag, payload = value.member("tag"), value.member("payload")
    name = tag.type.enumerators().get(tag.integer(), tag.type.enumerators().get(tag.integer(signed=True), ""))
    require(name)
    if not payload.type.has(name):
        return Wrapper(f".{name}", f".{name}")
    return Wrapper("", "", {name: payload.member(name)})


@decodes(r"array_list\.(Aligned(Managed)?|ArrayListAligned(Unmanaged)?)\(.*\)")
def array_list(value: Value) -> Collection:
    pointer, length, capacity = value.member("ptr"), value.number("len"), value.number("capacity")
    require(length <= capacity)
    return array(f"ArrayList of length {length}, capacity {capacity}", pointer, length, pointer.type.pointee())


def keyed(name: str, length: int, key: Value, held: Value | None, slot: Callable[[int], int]) -> Collection:
    """Keys and values each lie in a row, of which these are the first. A map whose values are `void` is a set."""

    def element(index: int) -> Value | Entry:
        def in_slot(first: Value) -> Value:
            return first.part(slot(index) * first.type.size, first.type)

        return Entry(in_slot(key), in_slot(held)) if held else in_slot(key)

    return Collection(f"{name} with {length} element{'s' * (length != 1)}", length, element, held is not None)


def unmanaged(value: Value) -> Value:
    return value.member("unmanaged") if value.type.has("unmanaged") else value


@decodes(r"hash_map\.HashMap(Unmanaged)?\(.*\)")
def hash_map(value: Value) -> Collection:
    """A header lies before the bytes that tell which slots are used."""
    table = unmanaged(value)
    length, controls = table.number("size"), value.at(table.number("metadata"), BYTE)
    if not length:
        return keyed("HashMap", 0, controls, None, int)
    kind = value.memory.type_named(f"{table.type.name}.Header")
    header = controls.part(-kind.size, kind)
    count = header.number("capacity")
    require(count & count - 1 == 0 and length <= count)
    checked_row(controls, count, 1)

    def column(name: str) -> Value:
        return value.at(header.number(name), header.member(name).type.pointee())

    has_values = kind.has("values") and header.member("values").type.pointee().name not in ("void", "anyopaque")
    values = column("values") if has_values else None
    return keyed("HashMap", length, column("keys"), values, indexed(used_slots(controls, count, 1)))


@decodes(r"array_hash_map\.ArrayHashMap(Unmanaged|WithAllocator)?\(.*\)")
def array_hash_map(value: Value) -> Collection:
    """Each field of an entry has a row. The rows are in order of alignment, as the fields of a structure are."""
    table = unmanaged(value)
    start, length, capacity = (table.member("entries").number(name) for name in ("bytes", "len", "capacity"))
    require(length <= capacity)
    entry = value.memory.type_named(f"{table.type.name}.Data")

    def column(name: str) -> Value:
        _, offset, kind = entry.find(name)
        return checked_row(value.at(start + offset * capacity, kind), length, kind.size)

    return keyed("ArrayHashMap", length, column("key"), column("value") if entry.has("value") else None, int)
