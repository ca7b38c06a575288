"""Rust's enums. LLDB makes each a union of `$variant$TAG` structures, with `$variant$` for every other tag.

The offsets in those are not the program's. The variant starts where the enum does, and the offset of the tag has
become the width of the bit field `$discr$`.
"""

from redwarf_values import model
from redwarf_values.containers import Wrapper, decodes, require, without_arguments
from redwarf_values.model import UnknownLayout, Value

from .values import Type

DEFAULT = ""


def is_enum(kind: model.Type) -> bool:
    return kind.has("$variants$")


def live_case(value: Value, cases: dict[str, model.Type]) -> str:
    """LLDB keeps only 32 bits of a tag, and none of one that has 128."""
    tagged = [case for name, case in cases.items() if name != DEFAULT]
    if not tagged:
        return DEFAULT
    member = tagged[0].native.GetFieldAtIndex(0)
    tag = value.part(member.GetBitfieldSizeInBits(), Type(member.type))
    names = [str(tag.integer(signed) % 2**32) for signed in (False, True)]
    name = next((name for name in names if name in cases), DEFAULT)
    if tag.type.size == 8 and DEFAULT in cases and name != DEFAULT:
        # The tag is a value that a field cannot have. On wasm32 those are small, but a capacity's have the top bit.
        if value.memory.address_size == 8:
            raise UnknownLayout("LLDB has lost its tags")
        return name if tag.integer() < 2**32 else DEFAULT
    return name


@decodes(is_enum)
def live_variant(value: Value) -> Wrapper:
    fields = value.type.find("$variants$").type.fields
    cases = {name.removeprefix("$variant$"): kind for name, _, kind in fields}
    if len(cases) < len(fields) or any(case.has("$discr$") and case.fields[0].type.size > 8 for case in cases.values()):
        raise UnknownLayout("LLDB has lost its tags")
    name = live_case(value, cases)
    require(name in cases)
    label = without_arguments(cases[name].name).split("::")[-1].removesuffix("$Variant")
    variant = Wrapper("", label, is_transparent=True)
    variant.children = {name: value.part(offset, kind) for name, offset, kind in cases[name].find("value").type.fields}
    return variant
