"""Shows the contents of a guest's containers. LLDB's own formatters would read 8-byte pointers in them."""

import re
from typing import Any, Optional

import lldb
from redwarf_values import libcxx, rust
from redwarf_values.containers import Contents, Decoder, decoder_for
from redwarf_values.model import Unavailable, Value

from .memory import Memory, native_value
from .pointers import host_pointer, target_of
from .values import Provider, Type, referent

MAX_TEXT = 1024
ESCAPES = dict(zip('\0\a\b\t\n\v\f\r\x1b"\\', '0abtnvfre"\\'))
CODECS = {1: ("utf-8", "surrogateescape"), 2: ("utf-16-le", "replace"), 4: ("utf-32-le", "replace")}
PREFIXES = {"wchar_t": "L", "char8_t": "u8", "char16_t": "u", "char32_t": "U"}
# LLDB has formatters for these too. With no decoder, they show their fields.
MISREAD = re.compile(
    rf"(std::initializer_list|{libcxx.STD}(forward_list|function|coroutine_handle|valarray|\w+_array|__\w+_iter(ator)?"
    r"|ranges::ref_view))<.*>"
)


def is_container(native: lldb.SBType, _: Any = None) -> bool:
    """Only a guest's count. Of the declared ones, those are the ones of libc++'s second ABI, which Wasm uses."""
    kind = Type(native)
    if not decoder_for(kind.name) and not MISREAD.fullmatch(kind.name):
        return False
    return "::__2::" in kind.name and not kind.parts or any(part.type.target() for part in kind.parts)


def decoder_of(kind: lldb.SBType) -> Optional[Decoder]:
    return decoder_for(Type(kind).name) if is_container(kind) else None


def is_text(kind: lldb.SBType, _: Any = None) -> bool:
    return decoder_of(kind) in (libcxx.string, libcxx.string_view, rust.string)


def contents_of(native: lldb.SBValue) -> Optional[Contents]:
    decode = decoder_of((whole := referent(native)).GetType())
    return decode and decode(Memory.of(whole).value_of(whole))


def pointer_in(kind: lldb.SBType, memory: Memory) -> Optional[Value]:
    """The member that `*` and `[]` go through. It is the same in every value, so one of zeros tells."""
    decode = decoder_of(kind)
    return decode and decode(Value(Type(kind), memory, 0, lambda _, size: bytes(size))).pointer


def escaped(character: str) -> str:
    if character in ESCAPES:
        return "\\" + ESCAPES[character]
    code = ord(character)
    if character.isprintable():
        return character
    return f"\\x{code & 0xFF:02x}" if code < 0x80 or 0xDC80 <= code <= 0xDCFF else f"\\U{code:08x}"


def describe(native: lldb.SBValue, contents: Contents) -> str:
    if contents.form == "string":
        unit, length = contents.element(0).type, contents.length
        data = contents.element(0).read(min(length, MAX_TEXT) * unit.size)
        text = data.decode(*CODECS[unit.size])
        return f'{PREFIXES.get(unit.name, "")}"{"".join(map(escaped, text))}"{"..." * (length > MAX_TEXT)}'
    if contents.form == "owner":
        pointer = host_pointer(native_value(native, "pointer", contents.element(0)))
        address, target = pointer.GetValueAsUnsigned(), pointer.Dereference()
        return (target.GetSummary() or target.GetValue() or f"{address:#x}") if address else "nullptr"
    return f"size={contents.length}"


def summary(value: lldb.SBValue, _: Any) -> str:
    address = f"{value.GetNonSyntheticValue().GetValue()} " if value.GetType().IsPointerType() else ""
    try:
        return address + (describe(value, contents) if (contents := contents_of(value)) else "")
    except Unavailable as reason:
        return f"{address}<{reason}>"


class Elements(Provider):
    def read(self) -> None:
        self.contents = contents_of(self.value)
        self.form = self.contents and self.contents.form
        self.count = self.contents.length * (self.form != "string") if self.contents else self.value.GetNumChildren()

    def child(self, index: int) -> lldb.SBValue:
        if not self.contents:
            return self.value.GetChildAtIndex(index)
        if self.form == "owner":
            return host_pointer(native_value(self.value, "pointer", self.contents.element(0)))
        return native_value(self.value, f"[{index}]", self.contents.element(index))

    def hidden_child(self, name: str) -> Optional[lldb.SBValue]:
        if index := re.fullmatch(r"\[(\d+)\]", name):
            return self.child(int(index[1])) if int(index[1]) < self.count else None
        if name == "$$dereference$$" and self.count and self.contents and self.form == "owner":
            return target_of(native_value(self.value, "pointer", self.contents.element(0)).GetNonSyntheticValue())
        return referent(self.value).GetChildMemberWithName(name)
