"""The contents of libc++'s and Rust's containers."""

import functools
import re

import gdb
import gdb.xmethod
from redwarf_type_names import RUST_SLICE, RUST_TEXT, RUST_VEC, first_match

from .kinds import POINTER, member, pointee_type
from .memory import Memory, address_of, memory_symbol
from .shapes import Sequence, Text, elements


def cxx_string(value, kind, memory):
    """Read as bytes, because a module often has only a declaration of the class."""
    complete = kind.sizeof > 1
    word = kind.sizeof // 3 if complete else 4
    unit = kind.template_argument(0) if complete else gdb.lookup_type(re.search(r"<(\w+)", kind.name)[1])
    start = address_of(value)
    raw = memory.read(start, 3 * word)
    first, size, last = (int.from_bytes(raw[at : at + word], "little") for at in range(0, len(raw), word))
    data_first = member(value, "__l").type.fields()[0].name == "__data_" if complete else "::__2::" in kind.name
    if raw[-1] & 0x80 if data_first else raw[0] & 1:
        return Text(memory.base + (first if data_first else last), size, unit)
    return Text(start, raw[-1], unit) if data_first else Text(start + unit.sizeof, raw[0] >> 1, unit)


def cxx_string_view(value, kind, memory):
    data, size = member(value, "__data_", "__data"), member(value, "__size_", "__size")
    return Text(memory.locate(data), int(size), kind.template_argument(0))


def cxx_vector(value, kind, memory):
    element_type = kind.template_argument(0)
    begin = value["__begin_"]
    start = memory.locate(begin)
    if element_type.strip_typedefs().code == gdb.TYPE_CODE_BOOL:
        length = int(value["__size_"])
        bit = lambda index: gdb.Value(memory.read(start + index // 8, 1)[0] >> index % 8 & 1).cast(element_type)
        return Sequence(f"std::vector<bool> of length {length}", length, bit)
    ends = value["__end_"], member(value, "__cap_", "__value_")
    length, capacity = ((int(end) - int(begin)) // element_type.sizeof for end in ends)
    if not 0 <= length <= capacity:
        return None
    return Sequence(f"std::vector of length {length}, capacity {capacity}", length, elements(start, element_type))


def rust_data(value):
    """`Unique` and `NonNull` each call what they wrap `pointer`."""
    while value.type.strip_typedefs().code != POINTER:
        value = member(value, "data_ptr", "pointer")
    return value


def rust_text(value, _kind, memory):
    data, length = rust_data(value), member(value, "length", "len")
    return Text(memory.locate(data), int(length), pointee_type(data.type), "utf-8")


def rust_slice(value, kind, memory):
    data, length = value["data_ptr"], int(value["length"])
    return Sequence(f"{kind.name}(size={length})", length, elements(memory.locate(data), pointee_type(data.type)))


def rust_vec(value, kind, memory):
    start, length = memory.locate(rust_data(value)), int(value["len"])
    return Sequence(f"Vec(size={length})", length, elements(start, kind.template_argument(0)))


CONTAINERS = [
    (r"std::__\w+::basic_string<.*>", cxx_string),
    (r"std::__\w+::basic_string_view<.*>", cxx_string_view),
    (r"std::__\w+::vector<.*>", cxx_vector),
    (RUST_TEXT, rust_text),
    (RUST_SLICE, rust_slice),
    (RUST_VEC, rust_vec),
]


@functools.lru_cache(maxsize=None)
def container_printer(name):
    return first_match(name, CONTAINERS)


class ContainerMethod(gdb.xmethod.XMethodWorker):
    """GDB cannot call into the guest, so `v[2]` and `v.size()` are worked out from what the printer knows."""

    ANSWERS = {
        "size": lambda items: items.length,
        "length": lambda items: items.length,
        "empty": lambda items: items.length == 0,
        "front": lambda items: element_at(items, 0),
        "back": lambda items: element_at(items, items.length - 1),
        "at": lambda items, index: element_at(items, int(index)),
        "operator[]": lambda items, index: element_at(items, int(index)),
    }

    def __init__(self, name, kind):
        self.answer, self.kind = self.ANSWERS[name], kind

    def get_arg_types(self):
        return gdb.lookup_type("long") if self.answer.__code__.co_argcount > 1 else None

    def get_result_type(self, this, *args):
        return gdb.Value(self(this, *args)).type

    def __call__(self, this, *args):
        items = container_printer(self.kind.name)(this.dereference(), self.kind, Memory(self.kind.objfile))
        if not items:
            raise gdb.GdbError("the container has not been constructed")
        return self.answer(items, *args)


def element_at(items, index):
    if not 0 <= index < items.length:
        raise gdb.GdbError(f"index {index} is out of range: the length is {items.length}")
    return items.element(index)


class ContainerMethods(gdb.xmethod.XMethodMatcher):
    def match(self, kind, name):
        is_container = name in ContainerMethod.ANSWERS and container_printer(kind.name or "?")
        return ContainerMethod(name, kind) if is_container and memory_symbol(kind.objfile) else None
