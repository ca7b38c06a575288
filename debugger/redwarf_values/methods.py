"""The methods of containers, worked out from their contents so that the program need not run."""

from __future__ import annotations

from .containers import Address, Answer, Collection, Contents, Entry, Text, Wrapper, require
from .model import Unavailable, Value

WITH_ARGUMENT = ("operator[]", "at", "contains", "count", "test")
WITHOUT_ARGUMENT = (
    *("size", "length", "empty", "capacity", "front", "back", "top", "data", "c_str", "count", "operator*"),
    *("operator->", "get", "use_count", "expired", "has_value", "value", "index", "load"),
)


def element_at(items: Collection | Text, index: int | bytes) -> Value:
    if isinstance(index, bytes) or not 0 <= index < items.length:
        raise Unavailable(f"index {index!r} is out of range: the length is {items.length}")
    element = items.element(index)
    return (element.pair or element.value) if isinstance(element, Entry) else element


def target_of(wrapper: Wrapper) -> Value:
    if not wrapper.target:
        raise Unavailable("it holds no value")
    return wrapper.target


def call(contents: Contents, name: str, *arguments: int | bytes) -> Answer:
    require(name in (WITH_ARGUMENT if arguments else WITHOUT_ARGUMENT), f"{name} cannot be called like this")
    if name in contents.methods:
        return contents.methods[name](*arguments)
    if isinstance(contents, Wrapper):
        if name in ("operator*", "value", "load"):
            return target_of(contents)
        if name == "operator->":
            return Address(target_of(contents))
    elif name == "empty":
        return contents.length == 0
    elif name == "front":
        return element_at(contents, 0)
    elif not getattr(contents, "is_longer", False):
        if name in ("size", "length"):
            return contents.length
        if name == "back":
            return element_at(contents, contents.length - 1)
        if name in ("operator[]", "at") and not getattr(contents, "is_map", False):
            return element_at(contents, arguments[0])
        if name in ("data", "c_str") and isinstance(first := contents.element(0), Value):
            return Address(first)
    raise Unavailable(f"{name} cannot be worked out for this container")
