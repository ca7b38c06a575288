"""The forms that a printer can give a value."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Callable

import gdb
from redwarf_values.containers import Collection, Contents, Entry, Text, is_simple
from redwarf_values.model import Value
from redwarf_values.nesting import Nesting

from .memory import FAILURES, native_type, native_value

Children = Iterator[tuple[str, Any]]
nesting = Nesting()


class Shown:
    """A text or another value in the place of this one."""

    def __init__(self, shown: Any, hint: str | None = None, children: Callable[[], Children] | None = None) -> None:
        self.to_string, self.display_hint = lambda: shown, lambda: hint
        if children:
            self.children = children


def elements(container: Value, contents: Collection) -> Children:
    admit = nesting.inside(container)
    for index in range(contents.length):
        try:
            element = contents.element(index)
            parts = element[:2] if isinstance(element, Entry) else [element]
            children = [native_value(admit(part)) for part in parts]
        except FAILURES as reason:
            yield from [(f"[{index}]", f"<{reason}>")] * (1 + contents.is_map)
            return
        yield from zip((f"key{index}", f"val{index}") if contents.is_map else (f"[{index}]",), children)


def printer_of(value: Value, contents: Contents) -> Shown:
    if isinstance(contents, Text):
        if not contents.length:
            return Shown("", "string")
        first, length, encoding = contents.first, contents.length, contents.encoding
        units = native_value(first, native_type(first.type).array(length - 1))
        text = units.string(encoding, "replace", length) if first.source else units.lazy_string(encoding, length)
        return Shown(text, "string")
    if isinstance(contents, Collection):
        return Shown(contents.title or None, "map" if contents.is_map else "array", lambda: elements(value, contents))
    if contents.is_transparent and contents.target and is_simple(contents.target):
        return Shown(native_value(contents.target))
    if not contents.children:
        return Shown(contents.title)
    admit = nesting.inside(value)
    children = contents.children.items()
    return Shown(
        contents.title or None,
        children=lambda: ((name, native_value(admit(it) if isinstance(it, Value) else it)) for name, it in children),
    )


def fields_printer(value: gdb.Value) -> Shown:
    """What GDB would show without any printer for this value."""
    fields = [field for field in value.type.strip_typedefs().fields() if hasattr(field, "bitpos")]
    names = [f"<{field.name}>" if field.is_base_class else field.name or "" for field in fields]
    if not fields:
        return Shown(value.format_string(raw=True))
    return Shown(None, children=lambda: zip(names, (value[field] for field in fields)))
