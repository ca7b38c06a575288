"""Recognizes a container by the name of its type, for both debuggers."""

import re

RUST_TEXT = r"&(mut )?str|alloc::boxed::Box<str\b.*>|alloc::string::String"
RUST_SLICE = r"&(mut )?\[.*\]|alloc::boxed::Box<\[.*>"
RUST_VEC = r"alloc::vec::Vec<.*>"


def first_match(name, choices):
    """Of `(pattern, choice)` pairs. A class inside a template, such as `vector<int>::guard<int>`, is not the template."""
    outer, nested = name, 1
    while nested:
        outer, nested = re.subn(r"<[^<>]*>", "", outer)
    is_template = name[:1] == "&" or outer == name.split("<")[0]
    return next((choice for pattern, choice in choices if is_template and re.fullmatch(pattern, name)), None)
