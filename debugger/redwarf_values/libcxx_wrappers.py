"""libc++'s smart pointers, and its types that hold values of a fixed number."""

import re

from .containers import Address, Collection, Wrapper, decodes, require
from .libcxx import STD, short_name, stride
from .model import UnknownLayout, Value


def owner(value: Value, is_alive: bool = True) -> Wrapper:
    member = value.member("__ptr_")
    # Before libc++ 20 it shares a pair with the deleter.
    member = member.member("__value_") if "__compressed_pair<" in member.type.name else member
    kind = member.type.target()
    if not kind:
        raise UnknownLayout("its pointer is of another kind")
    # The pointer's own target may be known only by an alias. The argument may be an array, or a deleter's handle.
    if not kind.name and value.type.argument(0).size == kind.size and not value.type.argument(0).element():
        kind = value.type.argument(0)
    target = value.at(member.word(), kind)
    held = Wrapper(short_name(value), "", {"pointer": Address(target)}, pointer=member.part(0, kind))
    held.target = target if target.address and is_alive else None
    held.methods["get"] = lambda: Address(target)
    held.methods["operator[]"] = lambda index: target.part(index * stride(value, kind), kind)
    return held


@decodes(STD + "unique_ptr<>")
def unique_pointer(value: Value) -> Wrapper:
    return owner(value)


@decodes(STD + "(shared|weak)_ptr<>")
def shared_pointer(value: Value) -> Wrapper:
    """The control block is only declared. After its virtual table come two counts, each less one."""
    block, strong, weak = value.number("__cntrl_"), 0, 0
    if block:
        strong, weak = (value.memory.word(block, index, signed=True) + 1 for index in (1, 2))
        require(strong >= 0 and weak > 0 and value.memory.word(block))
        # The owners hold one weak reference between them.
        weak -= strong > 0
    held = owner(value, strong > 0 or not block)
    if block:
        held.title += f" ({f'use count {strong}' if strong else 'expired'}, weak count {weak})"
        held.summary = f"strong={strong} weak={weak}"
    if short_name(value) == "std::weak_ptr":
        # Its pointer may outlive the object.
        held.pointer = None
    held.methods.update(use_count=lambda: strong, expired=lambda: strong == 0)
    return held


@decodes(STD + "optional<>")
def optional(value: Value) -> Wrapper:
    is_engaged = value.number("__engaged_")
    require(is_engaged <= 1)
    held = Wrapper("std::optional [no contained value]", " Has Value=false ")
    if is_engaged:
        target = value.member("__val_")
        held = Wrapper("std::optional", " Has Value=true ", {"Value": target}, target)
    held.methods["has_value"] = lambda: bool(is_engaged)
    return held


@decodes(STD + "variant<>")
def variant(value: Value) -> Wrapper:
    tag, rest = value.member("__index"), value.member("__data")
    index = tag.integer()
    if tag.integer(signed=True) == -1:
        return Wrapper("std::variant [no contained value]", " No Value")
    for _ in range(index):
        rest = rest.member("__tail")
        require(rest.type.has("__head"))
    live = rest.member("__head").member("__value")
    title, summary = f"std::variant [index {index}]", f" Active Type = {live.type.name} "
    return Wrapper(title, summary, {"Value": live}, methods={"index": lambda: index})


@decodes(STD + "tuple<>")
def tuple_of(value: Value) -> Collection:
    """Each element is in a leaf, as its member or, if it is empty, as its base."""
    leaves = value.type.find("__base_").type.fields if value.type.fields else []
    if not all(re.match(STD + "__tuple_leaf<", leaf.type.name) and leaf.type.fields for leaf in leaves):
        raise UnknownLayout("its elements are not in leaves")
    elements = [value.part(leaf.offset, leaf.type.fields[0].type) for leaf in leaves]
    return Collection("std::tuple", len(elements), elements.__getitem__)


@decodes(STD + "atomic<>")
def atomic(value: Value) -> Wrapper:
    held = value.member("__a_value")
    return Wrapper("std::atomic", "", {"Value": held}, held)
