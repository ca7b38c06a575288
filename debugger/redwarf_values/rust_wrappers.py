"""Rust's shared pointers, trait objects, cells and locks."""

import re
from dataclasses import replace

from .containers import Contents, Wrapper, decodes, require, row
from .model import Type, UnknownLayout, Value
from .rust import UNSIZED_TEXT, utf8

DYN = r"\(?dyn "


def innermost(value: Value) -> Value:
    """The number inside wrappers of one field each."""
    while value.type.fields:
        value = value.member(value.type.fields[0].name)
    return value


def implementer(vtable: str) -> str:
    """The TYPE in `<TYPE as TRAIT>::{vtable}`. Either may have an `as` of its own inside brackets."""
    depth = 0
    for mark in re.finditer("->|[<>]| as ", vtable):
        depth += (mark[0] == "<") - (mark[0] == ">")
        if mark[0] == " as " and depth == 1:
            return vtable[1 : mark.start()]
    return ""


def concrete(pointer: Value) -> Value:
    """What a wide pointer leads to. A virtual table starts with the destructor, the size and the alignment."""
    memory, table = pointer.memory, pointer.number("vtable")
    size, alignment = memory.word(table, 1), memory.word(table, 2)
    # An optimizer may give several types one table.
    names = {implementer(name) for name, address in memory.rust_vtables() if address == table}
    kinds = [kind for name in names for kind in memory.types_named(name) if kind.size == size]
    require(len(names) == 1 and kinds and alignment, "its type is not known")
    address, outer = pointer.number("pointer"), pointer.member("pointer").type.pointee()
    # The object may be the last field of a structure, such as a cell, and lies where its own alignment puts it.
    while not re.match(DYN, outer.name):
        tail = tail_of(outer)
        address, outer = address + -(-tail[0] // alignment) * alignment, tail[1]
    return pointer.at(address, kinds[0])


def tail_of(kind: Type) -> tuple[int, Type]:
    for _, offset, inner in reversed(kind.fields):
        if re.search(DYN, inner.name):
            return offset, inner
    raise UnknownLayout("it does not end in a trait object")


@decodes(rf"&(mut )?{DYN}.*|alloc::boxed::Box<{DYN}.*>")
def trait_object(value: Value) -> Wrapper:
    target = concrete(value)
    return Wrapper(value.type.name, target.type.name, {"value": target}, target)


@decodes("alloc::(rc::(Rc|Weak)|sync::(Arc|Weak))<>")
def shared(value: Value) -> Contents:
    pointer, name = value.member("ptr").member("pointer"), value.type.name.split("<")[0].split("::")[-1]
    thin = pointer.member("data_ptr", "pointer") if pointer.type.fields else pointer
    if name == "Weak" and thin.integer(signed=True) == -1:
        return Wrapper("Weak(dangling)", "dangling")
    box = value.at(thin.word(), thin.type.pointee())
    strong, weak = innermost(box.member("strong")), innermost(box.member("weak"))
    require(box.address and weak.integer(signed=True) > 0 and strong.integer(signed=True) >= (name != "Weak"))
    # The strong ones hold one weak reference between them.
    weak = weak.holding((weak.integer() - bool(strong.integer())).to_bytes(weak.type.size, "little"), weak.type)
    counts = f"strong={strong.integer()}, weak={weak.integer()}"
    title, target = f"{name}({counts})", box.member("value", "data")
    if name == "Weak":
        # It usually points back, at what is being printed.
        return Wrapper(title, counts, target=target if strong.integer() and not pointer.type.fields else None)
    if pointer.type.has("vtable"):
        target = concrete(pointer)
    elif pointer.type.has("length"):
        if re.search(rf"(Inner|Box)<{UNSIZED_TEXT}>$", pointer.type.name):
            start = value.holding(target.address.to_bytes(8, "little"), thin.type)
            return utf8(start, pointer.number("length"), pointer.type.name)
        if not re.match(r"[^<]*<\[", pointer.type.name):
            raise UnknownLayout("its value has no size")
        return row(title, target, pointer.number("length"))
    return Wrapper(title, counts, {"value": target, "strong": strong, "weak": weak}, target)


def borrowed(name: str, label: str, target: Value, flag: Value) -> Wrapper:
    count = innermost(flag).integer(signed=True)
    state = f"borrow={count}" if count >= 0 else f"borrow_mut={-count}"
    return Wrapper(f"{name}({state})", state, {label: target, "borrow": innermost(flag)}, target)


def pointed_at(pointer: Value) -> Value:
    if pointer.type.size != pointer.memory.address_size:
        raise UnknownLayout("its value has no size")
    require(pointer.word())
    return pointer.at(pointer.word(), pointer.type.pointee())


@decodes("core::cell::RefCell<>")
def checked_cell(value: Value) -> Wrapper:
    return borrowed("RefCell", "value", value.member("value").member("value"), value.member("borrow"))


@decodes("core::cell::Ref(Mut)?<>")
def borrow(value: Value) -> Wrapper:
    return borrowed("Ref", "*value", pointed_at(value.member("value")), pointed_at(value.member("borrow")))


def holder(value: Value, label: str, target: Value) -> Wrapper:
    return Wrapper(value.type.name.split("<")[0].split("::")[-1], "", {label: target}, target)


@decodes(r"core::cell::(\w+::)?(Cell|OnceCell)<>")
def cell(value: Value) -> Wrapper:
    return holder(value, "value", value.member("value", "inner").member("value"))


@decodes(r"std::sync::(\w+::)+(Mutex|RwLock)<>")
def lock(value: Value) -> Wrapper:
    return holder(value, "data", value.member("data").member("value"))


@decodes(r"std::sync::(\w+::)+(Mutex|RwLockRead|RwLockWrite)Guard<>")
def guard(value: Value) -> Wrapper:
    if value.type.has("data"):
        return holder(value, "data", pointed_at(value.member("data")))
    return holder(value, "data", pointed_at(value.member("lock")).member("data").member("value"))


@decodes(r"core::(num::nonzero::NonZero|sync::atomic::Atomic)(<>|[IU](\d+|size)|Bool)")
def number(value: Value) -> Wrapper:
    """An atomic keeps a `bool` as a byte."""
    held = value.part(0, value.type.argument(0)) if "<" in value.type.name else innermost(value)
    return replace(holder(value, "value", held), is_transparent=True)
