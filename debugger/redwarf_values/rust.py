"""The containers of Rust's standard library."""

from .containers import Contents, array, decodes
from .model import Value


@decodes(r"&(mut )?str|alloc::boxed::Box<str\b.*>|alloc::string::String")
def string(value: Value) -> Contents:
    units = vec(value.member("vec")) if value.type.name.endswith("String") else slice_reference(value)
    return units._replace(form="string", title="utf-8")


@decodes(r"&(mut )?\[.*\]|alloc::boxed::Box<\[.*>")
def slice_reference(value: Value) -> Contents:
    data, length = value.member("data_ptr"), value.number("length")
    return array(f"{value.type.name}(size={length})", data, length, data.type.target() or data.type)


@decodes("alloc::vec::Vec<>")
def vec(value: Value) -> Contents:
    length = value.number("len")
    return array(f"Vec(size={length})", value.member("pointer"), length, value.type.argument(0))
