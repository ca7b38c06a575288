"""The forms that a printer can give a value."""

from .memory import value_at


class Text:
    def __init__(self, address, length, unit, encoding=None):
        self.address, self.length, self.unit, self.encoding = address, length, unit, encoding

    def to_string(self):
        if self.length == 0:
            return ""
        units = value_at(self.address, self.unit.array(self.length - 1))
        return units.lazy_string(self.encoding or "", self.length)

    def element(self, index):
        return elements(self.address, self.unit)(index)

    def display_hint(self):
        return "string"


class Sequence:
    def __init__(self, title, length, element):
        self.title, self.length, self.element = title, length, element

    def to_string(self):
        return self.title

    def children(self):
        return ((f"[{index}]", self.element(index)) for index in range(self.length))

    def display_hint(self):
        return "array"


class Shown:
    """A text or another value in the place of this one."""

    def __init__(self, shown):
        self.shown = shown

    def to_string(self):
        return self.shown


def elements(address, element_type):
    return lambda index: value_at(address + index * element_type.sizeof, element_type)
