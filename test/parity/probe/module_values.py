"""Values as the module's own DWARF types describe them."""

import math
import struct

from locations import Place
from walk import Missing, Value

TRANSPARENT = ("typedef", "const_type", "volatile_type", "restrict_type", "atomic_type")
KINDS = {
    "base_type": "integer",
    "enumeration_type": "integer",
    "pointer_type": "pointer",
    "reference_type": "reference",
    "rvalue_reference_type": "reference",
    "array_type": "array",
    "structure_type": "struct",
    "class_type": "struct",
    "union_type": "struct",
}


def quad(bits):
    sign, exponent, fraction = bits >> 127, bits >> 112 & 0x7FFF, bits % 2**112
    return (-1) ** sign * math.ldexp(1 + fraction / 2**112, exponent - 16383) if exponent else 0.0


class ModuleValue(Value):
    """`scope` has the frame, the table's names and `value_of(variable)`. `dimension` counts subscripts taken."""

    def __init__(self, scope, declared, place, dimension=0):
        self.scope, self.declared, self.place, self.dimension = scope, declared, place, dimension
        self.bits = None
        self.type = declared
        while self.type.tag in TRANSPARENT:
            self.type = self.type.reference("type")
        self.kind = "float" if self.type.get("encoding") == "DW_ATE_float" else KINDS.get(self.type.tag, "other")
        self.type_name = self.type.qualified_name if self.kind == "struct" else declared.name
        if self.type.children_tagged("variant_part"):
            self.kind = "variant"

    @property
    def size(self):
        return self.length() * self.element(0).size if self.kind == "array" else self.type.number("byte_size") or 4

    def address(self):
        return self.place.start

    def moved_to(self, address, type=None):
        return ModuleValue(self.scope, type or self.declared, Place(self.scope.frame.memory, address))

    def type_argument_at(self, address):
        return self.moved_to(address, self.type.children_tagged("template_type_parameter")[0].reference("type"))

    def number(self):
        if self.kind == "float" and self.size > 8:
            return quad(self.place.unsigned(16))
        if self.kind == "float":
            return struct.unpack("<f" if self.size == 4 else "<d", self.place.read(self.size))[0]
        first, width = self.bits or (0, 8 * self.size)
        number = (self.place.unsigned((first + width + 7) // 8) >> first) % 2**width
        return number - 2**width if self.is_signed() and number >> (width - 1) else number

    def is_signed(self):
        if self.type.tag == "enumeration_type":
            return ModuleValue(self.scope, self.type.reference("type"), self.place).is_signed()
        return self.type.get("encoding").startswith("DW_ATE_signed")

    def is_null(self):
        return self.place.unsigned(4) == 0

    def deref(self):
        return self.moved_to(self.place.unsigned(4), self.type.reference("type"))

    def string(self):
        start = self.place.unsigned(4)
        return self.scope.frame.memory[start : start + 256].split(b"\0")[0]

    def function(self):
        return self.scope.table[str(self.place.unsigned(4))]

    def length(self):
        subrange = self.type.children[self.dimension]
        if len(subrange.get("count") or "") == len("0x12345678"):
            return self.scope.value_of(subrange.reference("count")).number()
        return subrange.number("count") or 0

    def element(self, index):
        if self.dimension + 1 < len(self.type.children):
            element = ModuleValue(self.scope, self.type, self.place, self.dimension + 1)
        else:
            element = ModuleValue(self.scope, self.type.reference("type"), self.place)
        element.place = self.place.plus(index * element.size)
        return element

    def members(self):
        fields = [field for field in self.type.children_tagged("inheritance", "member") if not field.get("declaration")]
        return {field.name or f"<{index}>": lambda field=field: self.field(field) for index, field in enumerate(fields)}

    def field(self, field):
        location = field.get("data_member_location") or "0"
        if location.startswith("DW_OP"):
            return self.moved_to(self.scope.frame.run(location, [self.address()])[0] % 2**32, field.reference("type"))
        value = ModuleValue(self.scope, field.reference("type"), self.place.plus(int(location, 0)))
        width, first = field.number("bit_size"), field.number("data_bit_offset")
        if width and first is None:
            from_top = (field.number("bit_offset") + 2**63) % 2**64 - 2**63
            first = 8 * field.number("byte_size") - from_top - width
        value.bits = width and (first, width)
        return value

    def variant(self):
        part = self.type.children_tagged("variant_part")[0]
        cases = {case.number("discr_value"): case.children[0] for case in part.children_tagged("variant")}
        tag = part.get("discr") and self.field(part.reference("discr")).number()
        active = cases.get(tag) or cases.get(None)
        if not active:
            raise Missing("no variant has this tag")
        return active.name, self.field(active)
