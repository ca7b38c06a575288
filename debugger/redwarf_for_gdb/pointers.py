"""What a pointer leads to: a function, text, or a C++ object of another class. GDB would look among the host's."""

import functools
from typing import Optional

import gdb
from redwarf_values import model
from redwarf_values.classes import whole_object
from redwarf_values.containers import decoder_for
from redwarf_values.names import ENUMERATOR_PREFIX, TABLE
from redwarf_values.rust_wrappers import trait_object

from .kinds import POINTER, REFERENCES, boxed_scalar
from .memory import FAILURES, Memory, memory_symbol, module_image, native_type, native_value
from .shapes import Shown

CHARACTERS = ("char", "signed char", "unsigned char")


@functools.cache
def function_names(objfile: gdb.Objfile) -> dict[int, str]:
    """By table index. The enumeration is in the same unit as the memory."""
    unit = memory_symbol(module_image(objfile)).symtab
    symbols = (symbol for block in (unit.static_block(), unit.global_block()) for symbol in block)
    table = next((symbol.type for symbol in symbols if symbol.name == TABLE), None)
    return {field.enumval: field.name.replace(ENUMERATOR_PREFIX, "", 1) for field in table.fields()} if table else {}


def c_string(address: int) -> str:
    """As GDB prints it after a pointer, with its limits and escapes."""
    pointer = gdb.Value(address).cast(native_type(model.BYTE).pointer())
    return pointer.format_string(raw=True, format="s").split(" ", 1)[1]


def has_vtable(kind: model.Type) -> bool:
    return any(field.name.startswith("_vptr") for field in kind.fields) or any(map(has_vtable, kind.bases()))


def dynamic_object(part: model.Value) -> Optional[model.Value]:
    try:
        return whole_object(part) if has_vtable(part.type) else None
    except FAILURES:
        return None


class WholeObject:
    """GDB also offers us each base class of the object that we print, and those must stay what they are."""

    printing = False
    # The command that printed an object of its own class, and the bytes of that object.
    complete = (0, range(0))

    def __init__(self, whole: model.Value) -> None:
        self.whole = native_value(whole)

    def to_string(self) -> str:
        WholeObject.printing = True
        try:
            return f"({self.whole.type}) {self.whole.format_string(actual_objects=False)}"
        finally:
            WholeObject.printing = False


def object_printer(part: model.Value) -> Optional[WholeObject]:
    if WholeObject.printing or part.source or not has_vtable(part.type):
        return None
    whole = dynamic_object(part)
    if not whole:
        WholeObject.complete = gdb.history_count(), range(part.address, part.address + part.type.size)
        return None
    command, printed = WholeObject.complete
    return None if command == gdb.history_count() and whole.address in printed else WholeObject(whole)


class Dynamic(gdb.Function):
    """$dynamic(OBJECT): the whole C++ object behind a pointer, reference or object, or the value of a trait object."""

    def invoke(self, *arguments: gdb.Value) -> gdb.Value:
        (value,) = arguments
        if value.type.strip_typedefs().code in (POINTER, *REFERENCES):
            value = value.referenced_value()
        part = Memory(value.type.strip_typedefs().objfile).value_of(value)
        try:
            whole = trait_object(part).target if decoder_for(part.type) is trait_object else dynamic_object(part)
        except FAILURES as reason:
            raise gdb.GdbError(str(reason)) from None
        return native_value(whole) if whole else value


class History:
    """GDB puts a pointer's type before it when it stands alone, unless a printer takes it over."""

    seen = 0

    @classmethod
    def type_prefix(cls, value: gdb.Value) -> str:
        """`print` and `finish` add their value to the history just before they show it."""
        is_new, cls.seen = gdb.history_count() > cls.seen, gdb.history_count()
        stands_alone = is_new and gdb.history(0).type == value.type and gdb.history(0) == value
        return f"({value.type}) " if stands_alone else ""


def pointer_printer(value: gdb.Value, kind: gdb.Type, memory: Memory) -> Optional[Shown]:
    address = int(value)
    if address == 0:
        return None
    direct = kind.target().strip_typedefs()
    if direct.code == gdb.TYPE_CODE_FUNC:
        name = function_names(memory.objfile).get(address)
        return Shown(f"{History.type_prefix(value)}{address:#x} <{memory.demangled(name)}>") if name else None
    if (scalar := boxed_scalar(direct)) and scalar.strip_typedefs().name in CHARACTERS:
        return Shown(f"{address:#x} {c_string(memory.base + memory.target_of(value).address)}")
    if gdb.parameter("print object") and (whole := dynamic_object(part := memory.target_of(value))):
        return Shown(f"({whole.type.native} *) {address + whole.address - part.address:#x}")
    return None
