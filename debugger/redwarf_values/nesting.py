"""Stops a debugger from following containers for ever. It prints depth first, and tells no printer how deep it is."""

from __future__ import annotations

from typing import Callable

from .containers import Address
from .model import Value

# LLDB has no limit of its own, and recurses.
MAX_DEPTH = 24
# A graph of shared values has far more paths than values.
MAX_REPEATS = 200


def is_member(child: Value, container: Value) -> bool:
    """A damaged pointer may lead to the container's own bytes too, as an element that holds such a container."""
    if container.source or not 0 <= child.offset - container.offset < container.type.size:
        return False
    names = (part.type.name for part in child.type.parts())
    return child.type.size < container.type.size or container.type.name not in names


class Nesting:
    """The children that were handed out for the outermost container, each with those that it lies in."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self.paths: list[tuple[range, ...]] = []
        self.shown: set[range] = set()
        self.repeats = 0

    def path_to(self, container: Value) -> tuple[range, ...]:
        for path in [] if container.source else reversed(self.paths):
            if container.offset in path[-1]:
                return path
        self.forget()
        return ()

    def inside(self, container: Value) -> Callable[[Value], Value | Address]:
        """Gives each child of a container as it is, or only its address if it lies in itself or too deep."""
        outer: list[tuple[range, ...]] = []

        def admit(child: Value) -> Value | Address:
            if child.source or is_member(child, container) or not (child.type.fields or child.type.element()):
                return child
            if not outer:
                outer.append(self.path_to(container))
            place = range(child.offset, child.offset + child.type.size)
            is_repeat = bool(place and outer[0]) and place in self.shown
            self.repeats += is_repeat
            if place and place in outer[0] or len(outer[0]) >= MAX_DEPTH or is_repeat and self.repeats > MAX_REPEATS:
                return Address(child)
            self.shown.add(place)
            self.paths.append((*outer[0], place))
            return child

        return admit
