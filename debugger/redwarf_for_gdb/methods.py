"""GDB cannot call into the guest, so `v[2]` and `v.size()` are worked out from a container's contents."""

from typing import Any, Callable

import gdb
import gdb.xmethod
from redwarf_values.containers import decoder_for

from .memory import FAILURES, Memory, memory_symbol, native_value


def element_at(items: Any, index: int) -> gdb.Value:
    if not 0 <= index < items.length:
        raise gdb.GdbError(f"index {index} is out of range: the length is {items.length}")
    return native_value(items.element(index))


ANSWERS: dict[str, Callable[..., Any]] = {
    "size": lambda items: items.length,
    "length": lambda items: items.length,
    "empty": lambda items: items.length == 0,
    "front": lambda items: element_at(items, 0),
    "back": lambda items: element_at(items, items.length - 1),
    "at": lambda items, index: element_at(items, int(index)),
    "operator[]": lambda items, index: element_at(items, int(index)),
}


class ContainerMethod(gdb.xmethod.XMethodWorker):
    def __init__(self, name: str, kind: Any) -> None:
        self.answer, self.decode, self.objfile = ANSWERS[name], decoder_for(kind.name), kind.objfile

    def get_arg_types(self) -> Any:
        return gdb.lookup_type("long") if self.answer.__code__.co_argcount > 1 else None

    def get_result_type(self, *args: Any) -> gdb.Type:
        return gdb.Value(self(*args)).type

    def __call__(self, *args: Any) -> Any:
        try:
            return self.answer(self.decode and self.decode(Memory(self.objfile).target_of(args[0])), *args[1:])
        except FAILURES as reason:
            raise gdb.GdbError(f"the container cannot be read: {reason}") from None


class ContainerMethods(gdb.xmethod.XMethodMatcher):
    def match(self, kind: gdb.Type, name: str) -> Any:
        is_container = name in ANSWERS and memory_symbol(kind.objfile) and decoder_for(kind.name or "")
        return ContainerMethod(name, kind) if is_container else None
