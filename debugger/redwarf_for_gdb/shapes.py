"""The forms that a printer can give a value."""

from typing import Any, Optional

from redwarf_values.containers import Contents

from .memory import native_value


class Shown:
    """A text or another value in the place of this one."""

    def __init__(self, shown: Any, hint: Optional[str] = None, children: Any = None) -> None:
        self.to_string, self.display_hint = lambda: shown, lambda: hint
        if children:
            self.children = children


def printer_of(contents: Contents) -> Shown:
    form, title, length, element, _ = contents
    if form == "string":
        units = length and native_value(element(0), element(0).type.native.array(length - 1)).lazy_string(title, length)
        return Shown(units or "", form)
    if form == "array":
        return Shown(title, form, lambda: ((f"[{index}]", native_value(element(index))) for index in range(length)))
    return Shown(title, None, lambda: [("get()", native_value(element(0)))])
