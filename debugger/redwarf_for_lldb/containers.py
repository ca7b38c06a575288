"""Shows the contents of a guest's containers. LLDB's own formatters would read 8-byte pointers in them."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Any

import lldb
from lldb import SBType, SBValue
from redwarf_values.containers import Address, Collection, Contents, Entry, Text, Wrapper, decoder_for, is_simple
from redwarf_values.libcxx import STD
from redwarf_values.model import Unavailable, Value
from redwarf_values.names import TYPE_PREFIX
from redwarf_values.nesting import Nesting

from .enums import is_enum
from .memory import Memory, facts, native_value
from .pointers import source_name, target_of
from .values import Provider, Type, is_indirect, made_from, pointee, referent

MAX_TEXT = 1024
ESCAPES = dict(zip('\0\a\b\t\n\v\f\r\x1b"\\', '0abtnvfre"\\'))
CODECS = {1: ("utf-8", "surrogateescape"), 2: ("utf-16-le", "replace"), 4: ("utf-32-le", "replace")}
PREFIXES = {"wchar_t": "L", "char8_t": "u8", "char16_t": "u", "char32_t": "U"}
# LLDB has formatters for these too. With no decoder, they show their fields.
MISREAD = re.compile(rf"{STD}(function|coroutine_handle|\w+_array|__\w+_iter(ator)?|ranges::ref_view)<.*>")
# Its formatters for these follow no pointer, and keep up with libc++.
READ_RIGHTLY = re.compile(rf"{STD}(optional|variant|tuple|atomic|array)<(?!.*{TYPE_PREFIX}).*>")


def is_guests(kind: Type) -> bool:
    """By its pointers. Without any, libc++'s second ABI tells, which Wasm uses; other types read the same anywhere."""
    for part in kind.parts():
        if part.type.target() or part.type.native.IsPointerType():
            return part.type.target() is not None
    name = (kind.element() or [kind])[0].name
    return "::__2::" in name or not re.match(STD, name)


def is_decoded(native: SBType, is_in_guest: bool) -> bool:
    kind = Type(native)
    return decoder_for(kind) is not None and (is_in_guest or is_guests(kind))


def is_container(native: SBType, _: Any = None) -> bool:
    kind = Type(native)
    is_claimed = decoder_for(kind) or MISREAD.fullmatch(kind.name)
    return bool(is_claimed) and not READ_RIGHTLY.fullmatch(kind.name) and is_guests(kind)


def is_string(native: SBType, _: Any = None) -> bool:
    """LLDB puts a structure on one line only if no member has a provider of children, and natively these have none."""
    return bool(re.match(STD + "basic_string", Type(native).name)) and is_container(native)


def has_elements(native: SBType, _: Any = None) -> bool:
    return is_container(native) and not is_string(native)


def decoded(native: SBValue) -> tuple[Value, Contents]:
    native = native.GetNonSyntheticValue()
    memory = Memory.of(native)
    # LLDB does not follow a pointer to a class that is only declared.
    if is_indirect(native.type) and memory.holds(address := native.GetValueAsUnsigned()):
        value = Value(Type(pointee(native.type)), memory, address - memory.base)
    else:
        value = memory.value_of(referent(native))
    decode = decoder_for(value.type)
    if not decode:
        raise Unavailable("")
    return value, decode(value)


def pointer_in(native: SBType, memory: Memory) -> Value | None:
    """The member that `*` and `[]` go through. It is the same in every value, so one of zeros tells."""
    decode = decoder_for(kind := Type(native))
    try:
        return decode(Value(kind, memory, 0, lambda _, size: bytes(size))).pointer if decode else None
    except Unavailable:
        return None


def escaped(character: str) -> str:
    if character in ESCAPES:
        return "\\" + ESCAPES[character]
    code = ord(character)
    if character.isprintable():
        return character
    return f"\\x{code & 0xFF:02x}" if code < 0x80 or 0xDC80 <= code <= 0xDCFF else f"\\U{code:08x}"


def brief(owner: SBValue, value: Value) -> str:
    """A value without its children."""
    native = native_value(owner, "", value)
    return native.GetValue() or native.GetSummary() or "()" * (not value.type.size)


def shows_children(contents: Contents) -> bool:
    if isinstance(contents, Wrapper):
        is_inline = contents.is_transparent and all(map(is_simple, values_in(contents)))
        return bool(contents.children) and not is_inline
    return isinstance(contents, Collection)


def values_in(wrapper: Wrapper) -> list[Value]:
    return [child for child in wrapper.children.values() if isinstance(child, Value)]


def describe(owner: SBValue, contents: Contents) -> str:
    if isinstance(contents, Text):
        unit, length = contents.first.type, contents.length
        text = contents.first.read(min(length, MAX_TEXT) * unit.size).decode(*CODECS[unit.size])
        return f'{PREFIXES.get(unit.name, "")}"{"".join(map(escaped, text))}"{"..." * (length > MAX_TEXT)}'
    if isinstance(contents, Collection):
        return f"size{'>' if contents.is_longer else '='}{contents.length}"
    if isinstance(pointer := contents.children.get("pointer"), Address):
        address = Memory.of(owner).host(pointer.target.address)
        # Not that of another smart pointer, which could lead back here.
        is_told = contents.target and not re.match(STD + r"\w+_ptr<", contents.target.type.name)
        target = is_told and brief(owner, pointer.target) or (f"{address:#x}" if address else "nullptr")
        return f"{target} {contents.summary}".strip()
    if shows_children(contents) or not contents.children:
        return source_name(contents.summary)
    if contents.target:
        return brief(owner, contents.target)
    # A variant of a Rust enum.
    parts = {name: brief(owner, child) for name, child in zip(contents.children, values_in(contents))}
    if "__0" in parts:
        return f"{contents.summary}({', '.join(parts.values())})"
    return f"{contents.summary}{{{', '.join(f'{name}: {text}' for name, text in parts.items())}}}"


def summary(value: SBValue, _: Any) -> str:
    address = f"{value.GetNonSyntheticValue().GetValue()} " if value.GetType().IsPointerType() else ""
    try:
        return address + describe(value.GetNonSyntheticValue(), decoded(value)[1])
    except Unavailable as reason:
        fields = " ".join(str(field) for field in referent(value)) if is_string(referent(value).type) else ""
        return address + (f"<{reason}>" if str(reason) else "") + (fields and f" {{ {' '.join(fields.split())} }}")


class Elements(Provider):
    """A container that cannot be decoded shows its fields."""

    contents: Contents | None = None

    def read(self) -> None:
        try:
            value, self.contents = decoded(self.value)
        except Unavailable:
            is_misplaced = is_enum(Type(referent(self.value).type))
            self.contents, self.count = None, 0 if is_misplaced else self.value.GetNumChildren()
            return
        self.admit = facts.remember(self.value.GetTarget(), "nesting", Nesting).inside(value)
        if isinstance(self.contents, Collection):
            self.is_split = self.contents.is_map and self.contents.length > 0 and self.lacks_pairs(self.contents)
            self.count = self.contents.length * (1 + self.is_split)
        elif isinstance(self.contents, Wrapper) and shows_children(self.contents):
            self.count = len(self.contents.children)

    @staticmethod
    def lacks_pairs(contents: Collection) -> bool:
        with suppress(Unavailable):
            first = contents.element(0)
            return isinstance(first, Entry) and not first.pair
        return False

    def has_children(self) -> bool:
        if not hasattr(self, "count"):
            self.update()
        return self.count > 0 or isinstance(self.contents, Collection)

    def get_type_name(self) -> str | None:
        name = self.value.GetDisplayTypeName()
        return source_name(name) if TYPE_PREFIX in name else None

    def shown(self, name: str, child: Value | Address) -> SBValue:
        return native_value(self.value, name, self.admit(child) if isinstance(child, Value) else child)

    def child(self, index: int) -> SBValue:
        if isinstance(self.contents, Wrapper):
            return self.shown(*list(self.contents.children.items())[index])
        if not isinstance(self.contents, Collection):
            return self.value.GetChildAtIndex(index)
        try:
            element = self.contents.element(index >> self.is_split)
        except Unavailable as reason:
            return failure(self.value, f"[{index}]", str(reason))
        if not isinstance(element, Entry):
            return self.shown(f"[{index}]", element)
        if element.pair:
            return self.shown(f"[{index}]", element.pair)
        return self.shown(f"{('key', 'val')[index % 2]}{index // 2}", element.value if index % 2 else element.key)

    def hidden_child(self, name: str) -> SBValue | None:
        contents = self.contents
        if index := re.fullmatch(r"\[(\d+)\]", name):
            return self.child(int(index[1])) if int(index[1]) < self.count else None
        if isinstance(contents, Wrapper):
            if name in contents.children:
                return self.shown(name, contents.children[name])
            if name == "$$dereference$$" and contents.pointer:
                return self.followed(contents.pointer)
            if name == "$$dereference$$" and contents.target:
                return native_value(self.value, f"*{self.value.GetName()}", contents.target)
        return referent(self.value).GetChildMemberWithName(name)

    def followed(self, pointer: Value) -> SBValue | None:
        """LLDB asks only once, so the target has to follow the member."""
        whole = referent(self.value)
        offset = pointer.offset - Memory.of(whole).value_of(whole).offset
        parts = (part for part in Type(whole.type).parts() if part.offset == offset and part.type.target())
        return target_of(whole.CreateChildAtOffset("pointer", offset, next(parts).type.native).GetNonSyntheticValue())


def failure(owner: SBValue, name: str, reason: str) -> SBValue:
    """A child that says why it is missing."""
    text = f"<{reason}>\0".encode()
    kind = owner.GetTarget().GetBasicType(lldb.eBasicTypeChar).GetArrayType(len(text))
    return made_from(owner, name, text, kind)
