"""Finds a guest's linear memory and turns LLDB's values into the model's and back."""

from __future__ import annotations

import math
import re
from typing import Any, Callable

import lldb
from redwarf_values import model
from redwarf_values.containers import Address
from redwarf_values.model import Unavailable
from redwarf_values.names import FUNCTIONS_IMAGE, MEMORY, MEMORY64, MODULE_IMAGE, SESSION, TYPE_PREFIX

from .values import Type, bytes_of, made_from, pointer_to

SYMBOL = MEMORY
SHOW_ARTIFICIAL = "target.display-runtime-support-values"


class PerStop(dict):
    """Forgets all when a process runs, because memory may move and modules come and go."""

    stop: object = None

    def remember(self, target: lldb.SBTarget, key: object, compute: Callable[[], Any]) -> Any:
        process = target.GetProcess()
        stop = process.GetUniqueID(), process.GetStopID(), target.GetNumModules()
        if stop != self.stop:
            self.clear()
            self.stop = stop
        if key not in self:
            self[key] = compute()
        return self[key]


facts = PerStop()


def guest_modules(target: lldb.SBTarget) -> list[lldb.SBModule]:
    def search() -> list[lldb.SBModule]:
        return [module for module in target.modules if module.FindGlobalVariables(target, SYMBOL, 1).GetSize()]

    return facts.remember(target, "guests", search)


def session_images(target: lldb.SBTarget, module: lldb.SBModule) -> list[lldb.SBModule]:
    """The images of the same JIT session, or only this one. The first has the module's table, types and globals."""

    def label(image: lldb.SBModule) -> str:
        return "".join(member.GetName() for member in image.FindFirstType(SESSION).GetEnumMembers())

    def search() -> list[lldb.SBModule]:
        own = label(module)
        wanted = own.replace(FUNCTIONS_IMAGE, MODULE_IMAGE), own.replace(MODULE_IMAGE, FUNCTIONS_IMAGE)
        labelled = [(label(image), image) for image in guest_modules(target)] if own else []
        return [image for name in wanted for found, image in labelled if found == name] or [module]

    return facts.remember(target, ("session", str(module)), search)


def is_guest_frame(frame: lldb.SBFrame) -> bool:
    """A program that wasm2c made has guest and host code in one module."""
    target = frame.GetThread().GetProcess().GetTarget()
    return frame.GetModule() in guest_modules(target) and frame.GetLineEntry().IsValid()


def quoted(word: str) -> str:
    """One argument of an LLDB command."""
    return '"' + re.sub(r'["\\`$]', r"\\\g<0>", word) + '"'


def execute(debugger: lldb.SBDebugger, command: str, context: lldb.SBExecutionContext) -> lldb.SBCommandReturnObject:
    result = lldb.SBCommandReturnObject()
    debugger.GetCommandInterpreter().HandleCommand(command, context, result)
    return result


class Memory(model.Memory):
    """One guest's memory, as one frame sees it. Its methods take guest addresses."""

    def __init__(self, target: lldb.SBTarget, frame: lldb.SBFrame, module: lldb.SBModule = None) -> None:
        self.target = target
        self.process = target.GetProcess()
        self.frame = frame if frame.IsValid() else self.process.GetSelectedThread().GetSelectedFrame()
        guests = guest_modules(target)
        choices = [choice for choice in (module, self.frame.GetModule()) if choice and choice in guests] or guests
        if len(choices) > 1 and choices is guests or not choices:
            raise Unavailable("this frame does not tell which guest is meant")
        self.module = choices[0]
        self.address_size = 8 if self.module.FindFirstType(MEMORY64) else 4

    @staticmethod
    def of(value: lldb.SBValue) -> Memory:
        return Memory(value.GetTarget(), value.GetFrame(), value.GetType().GetModule())

    @property
    def images(self) -> list[lldb.SBModule]:
        return session_images(self.target, self.module)

    @property
    def base(self) -> int:
        key = "base", str(self.module), self.frame.GetThread().GetThreadID(), self.frame.GetFrameID()
        return facts.remember(self.target, key, self.find_base)

    def find_base(self) -> int:
        address = self.module.FindFirstGlobalVariable(self.target, SYMBOL).GetLoadAddress()
        if address != lldb.LLDB_INVALID_ADDRESS:
            return address
        # Given a name, the command ignores `--shlib`, and lists each guest's variable in turn.
        guests = guest_modules(self.target)
        owners = [guest for guest in guests for _ in guest.FindGlobalVariables(self.target, SYMBOL, 2**16)]
        lines = [line for line in self.list_variables(self.module, SYMBOL).splitlines() if f"{SYMBOL} = " in line]
        found = len(lines) == len(owners) and re.match(r"(0x[0-9a-f]+): ", lines[owners.index(self.module)])
        if not found:
            raise Unavailable("this frame does not tell where linear memory is")
        return int(found[1], 16)

    @property
    def size(self) -> float:
        """Up to the guard pages, which a debugger would read as zeros."""

        def measure() -> float:
            end, region = self.base, lldb.SBMemoryRegionInfo()
            while self.process.GetMemoryRegionInfo(end, region).Success() and region.IsReadable():
                if region.GetRegionEnd() <= end:
                    return math.inf
                end = region.GetRegionEnd()
            return end - self.base or math.inf

        return facts.remember(self.target, ("size", self.base), measure)

    def list_variables(self, module: lldb.SBModule, which: str) -> str:
        """Only this command evaluates one module's variables in a frame of our choice."""
        command = f"target variable --location --shlib {quoted(module.GetFileSpec().fullpath)} {which}"
        debugger, context = self.target.GetDebugger(), lldb.SBExecutionContext(self.frame)
        was_shown = debugger.GetSetting(SHOW_ARTIFICIAL).GetBooleanValue()
        execute(debugger, f"settings set {SHOW_ARTIFICIAL} true", context)
        result = execute(debugger, command, context)
        execute(debugger, f"settings set {SHOW_ARTIFICIAL} {was_shown}", context)
        return result.GetOutput() or ""

    def holds(self, host_address: int) -> bool:
        return 0 <= host_address - self.base < min(self.size, 2 ** min(8 * self.address_size, 46))

    def host(self, address: int) -> int:
        return address and self.base + address

    def read(self, address: int, size: int) -> bytes:
        error = lldb.SBError()
        data = self.process.ReadMemory((self.base + address) % 2**64, size, error) if size else b""
        if error.Fail() or len(data) < size or self.size < address + size <= 2**32 + size:
            raise Unavailable(f"guest address {address:#x} cannot be read")
        return data

    def types_named(self, name: str) -> list[model.Type]:
        """LLDB 19 does not find the templates inside libc++ by their whole names."""
        name = re.sub(r"^std::__\w+::(?=__)", "", name.replace(TYPE_PREFIX, ""))
        return [Type(found) for found in self.images[0].FindTypes(name)]

    def rust_vtables(self) -> list[tuple[str, int]]:
        def search() -> list[tuple[str, int]]:
            listed = self.list_variables(self.images[0], "--regex --depth 0 '::[{]vtable[}]$'")
            found = re.findall(r"^(0x[0-9a-f]+): .*\) (<.*>::\{vtable\}) =", listed, re.MULTILINE)
            return [(name, int(address, 16) - self.base) for address, name in found]

        return facts.remember(self.target, ("vtables", str(self.module)), search)

    def demangled(self, symbol: str) -> str:
        if not re.fullmatch(r"_Z[\w$.]+", symbol):
            return symbol
        context = lldb.SBExecutionContext(self.target)
        result = execute(self.target.GetDebugger(), f"language cplusplus demangle {symbol}", context)
        return (result.GetOutput() or symbol).split(" ---> ")[-1].strip()

    def value_of(self, native: lldb.SBValue) -> model.Value:
        address, value = native.GetLoadAddress(), model.Value(Type(native.GetType()), self, 0)
        if not self.holds(address):
            return value.holding(bytes_of(native), value.type)
        return value.part(address - self.base, value.type)


def native_value(owner: lldb.SBValue, name: str, value: Any) -> lldb.SBValue:
    """Of a `Value` or an `Address`."""
    if isinstance(value, Address):
        target: Any = value.target
        return pointer_to(owner, name, target.memory.host(target.address), target.type.native)
    if value.source:
        return made_from(owner, name, value.read(value.type.size), value.type.native)
    return owner.CreateValueFromAddress(name, value.memory.base + value.address, value.type.native)
