"""Flattens a value into leaves. GDB, LLDB and the module's own DWARF each supply a subclass of `Value`."""

import codecs
import re

from containers import container_reader, printed_form

MAX_POINTERS = 3
MAX_ELEMENTS = 16
MAX_TEXT = 64


class Missing(Exception):
    """The debugger has no answer."""


class Value:
    """
    `kind` is integer, float, pointer, reference, array, struct, variant or other. By kind, a subclass adds:

    - any: `type_name`, `size`, `address()`, `moved_to(address)`
    - integer, float: `number()`
    - pointer, reference: `is_null()`, `deref()`, `target` (data, char, function or opaque), `string()`, `function()`
    - array: `length()`, `element(index)`
    - struct: `members()`, a dict of functions that fetch; `type_argument_at(address)`
    - variant: `variant()`, the name and value of the active one
    """

    is_union = False

    def viewed_as(self, kind):
        """This value where the native build has one of `kind`."""
        if self.kind != kind:
            raise Missing(f"shown as {self.kind}, not as {kind}")
        return self

    def formatted(self):
        """What a formatter shows for this container: bytes or a list of values."""
        return None

    def printed(self, form):
        """What a printer shows for a type that `printed_form` knows: bytes, or values, a map's keys and values in turn."""
        return None


def short_name(name):
    """`area` for `shapes::Circle<double>::area(int) const`: argument types are spelled differently on each side."""
    name = re.sub(r"::h[0-9a-f]{16}$", "", name or "")
    replaced = True
    while replaced:
        name, replaced = re.subn(r"<[^<>]*>|\([^()]*\)( const)?", "", name)
    last = re.split(r"::|[. ]", name.strip())[-1]
    return "closure" if "closure" in last else last


def quoted_bytes(printed):
    """The string in a debugger's printed form of a `char *`."""
    match = re.search(r'"((?:[^"\\]|\\.)*)"', printed or "")
    if not match:
        raise Missing(f"no text in {printed}")
    return codecs.escape_decode(match[1].replace("\\e", "\\033").encode())[0]


class Walk:
    """With `guide`, the native build's kinds by path, only those paths are visited."""

    # The module's own DWARF, which has the say in optimized code, is read without them.
    uses_printers = True

    def __init__(self, value, guide=None, pointers=MAX_POINTERS):
        self.guide = guide
        self.kinds, self.leaves, self.missing, self.excluded = {}, {}, {}, {}
        self.visit("", lambda: value, pointers)

    def result(self):
        return {"kinds": self.kinds, "leaves": self.leaves, "missing": self.missing, "excluded": self.excluded}

    def visit(self, path, fetch, pointers):
        if self.guide is not None and path not in self.guide:
            return
        try:
            value = fetch() if self.guide is None else fetch().viewed_as(self.guide[path])
            self.kinds[path] = value.kind
            getattr(self, f"visit_{value.kind}")(path, value, pointers)
        except Exception as error:
            self.missing[path] = str(error).strip()

    def visit_other(self, path, value, pointers):
        raise Missing(f"a value of type {value.type_name}")

    def visit_integer(self, path, value, pointers):
        if value.type_name == "uintptr_t":
            self.excluded[path] = "address"
            self.leaves[path] = "non-null" if value.number() else "null"
        else:
            self.leaves[path] = str(value.number())

    def visit_float(self, path, value, pointers):
        if value.size > 8:
            self.excluded[path] = "long double"
        self.leaves[path] = repr(value.number())

    def visit_reference(self, path, value, pointers):
        self.visit(f"{path}&", value.deref, pointers)

    def visit_pointer(self, path, value, pointers):
        self.leaves[path] = "null" if value.is_null() else "non-null"
        if value.is_null():
            return
        self.excluded[path] = "address"
        if self.guide is not None:
            target = self.guide.get(f"{path}?")
        else:
            target = self.kinds[f"{path}?"] = value.target if pointers > 0 else "opaque"
        if target == "char":
            self.leaves[f"{path}(text)"] = repr(value.string()[:MAX_TEXT])
        elif target == "function":
            self.leaves[f"{path}(name)"] = short_name(value.function())
        elif target == "data":
            self.visit(f"{path}*", value.deref, pointers - 1)

    def visit_array(self, path, value, pointers):
        self.visit_sequence(path, value.length(), value.element, pointers)

    def visit_sequence(self, path, length, element, pointers):
        self.leaves[f"{path}(length)"] = str(length)
        for index in range(min(length, MAX_ELEMENTS)):
            self.visit(f"{path}[{index}]", lambda: element(index), pointers)

    def visit_variant(self, path, value, pointers):
        name, active = value.variant()
        self.leaves[f"{path}(variant)"] = name
        self.visit(f"{path}.{name}", lambda: active, pointers)

    def visit_struct(self, path, value, pointers):
        read = container_reader(value.type_name)
        if read:
            return self.visit_container(path, value, read, pointers)
        form = self.uses_printers and printed_form(value.type_name) if self.guide is None else self.guide.get(f"{path}?")
        shown = value.printed(form) if form else None
        if shown is not None:
            return self.visit_printed(path, form, shown, pointers)
        if form and self.guide is not None:
            raise Missing("no printer shows it")
        if value.is_union:
            self.kinds[f"{path}|"] = "union"
        # An iterator may point past the end.
        left = 0 if re.match(r"[\w:]*(Iter|_iter)\w*<", value.type_name) else pointers
        for name, fetch in value.members().items():
            if name.startswith("_vptr"):
                self.excluded[f"{path}.{name}"] = "address"
            else:
                self.visit(f"{path}.{name}", fetch, left)

    def visit_container(self, path, value, read, pointers):
        self.excluded[path] = "container layout"
        shown = value.formatted()
        if isinstance(shown, bytes):
            self.leaves[f"{path}(text)"] = repr(shown[:MAX_TEXT])
            return
        is_text, length, element = read(value) if shown is None else (False, len(shown), shown.__getitem__)
        if is_text:
            units = (element(index).viewed_as("integer").number() & 255 for index in range(min(length, MAX_TEXT)))
            self.leaves[f"{path}(text)"] = repr(bytes(units))
        else:
            self.visit_sequence(path, length, element, pointers)

    def visit_printed(self, path, form, shown, pointers):
        self.kinds[f"{path}?"], self.excluded[path] = form, "container layout"
        if form == "text":
            self.leaves[f"{path}<>(text)"] = repr(shown[:MAX_TEXT])
            return
        width = 2 if form.endswith("map") else 1
        entries = [shown[at : at + width] for at in range(0, len(shown), width)][: 1 if form == "wrapper" else None]
        if form.startswith("unordered"):
            entries.sort(key=lambda entry: repr(Walk(entry[0]).leaves))
        self.leaves[f"{path}<>(length)"] = str(len(entries))
        for index, entry in enumerate(entries[:MAX_ELEMENTS]):
            for part, label in zip(entry, (".key", ".value") if width == 2 else ("",)):
                self.visit(f"{path}<>[{index}]{label}", lambda: part, pointers)
