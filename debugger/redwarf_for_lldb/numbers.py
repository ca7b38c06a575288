"""Wasm's `long double` is binary128. On x86-64 LLDB sees a structure with the bits, and knows only the x87 format."""

import lldb
from redwarf_values.names import BINARY128, TYPE_PREFIX

from .values import Provider, bytes_of, field_names, made_from, referent

FRACTION_BITS, X87_FRACTION_BITS = 112, 63
MAX_EXPONENT = 0x7FFF


def is_quad(kind, _=None):
    return kind.GetByteSize() == 16 and field_names(kind) == [BINARY128]


def to_x87(bits):
    """Both formats have the same sign and exponent. The fraction is rounded, and gets its leading bit."""
    sign, dropped = bits >> 127, FRACTION_BITS - X87_FRACTION_BITS
    magnitude = bits & (1 << 127) - 1
    if magnitude >> FRACTION_BITS == MAX_EXPONENT:
        magnitude = magnitude >> dropped | bool(magnitude & (1 << dropped) - 1)
    else:
        magnitude = magnitude + (1 << dropped - 1) - 1 + (magnitude >> dropped & 1) >> dropped
    exponent, fraction = divmod(magnitude, 1 << X87_FRACTION_BITS)
    return sign << 79 | exponent << 64 | bool(exponent) << X87_FRACTION_BITS | fraction


def from_x87(bits):
    magnitude = (bits >> 64 & MAX_EXPONENT) << X87_FRACTION_BITS | bits & (1 << X87_FRACTION_BITS) - 1
    return (bits >> 79 & 1) << 127 | magnitude << FRACTION_BITS - X87_FRACTION_BITS


def host_number(value):
    bits = to_x87(int.from_bytes(bytes_of(referent(value)), "little"))
    kind = value.GetTarget().GetBasicType(lldb.eBasicTypeLongDouble)
    return made_from(value, value.GetName() or "", bits.to_bytes(16, "little"), kind)


class Quad(Provider):
    number = None

    def read(self):
        self.number = None
        self.number = host_number(self.value)

    def has_children(self):
        return False

    def get_value(self):
        return self.number

    def get_type_name(self):
        return self.value.GetDisplayTypeName().replace(TYPE_PREFIX, "")

    def hidden_child(self, _name):
        return None
