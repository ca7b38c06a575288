"""Finds a guest's linear memory and reads it."""

import re

import lldb

SYMBOL = "__wasm_memory"
SHOW_ARTIFICIAL = "target.display-runtime-support-values"


class Unavailable(Exception):
    """There is no answer that is sure to be right."""


class PerStop(dict):
    """Forgets all when a process runs, because memory may move and modules come and go."""

    stop = None

    def remember(self, target, key, compute):
        process = target.GetProcess()
        stop = process.GetUniqueID(), process.GetStopID(), target.GetNumModules()
        if stop != self.stop:
            self.clear()
            self.stop = stop
        if key not in self:
            self[key] = compute()
        return self[key]


facts = PerStop()


def guest_modules(target):
    def search():
        return [module for module in target.modules if module.FindGlobalVariables(target, SYMBOL, 1).GetSize()]

    return facts.remember(target, "guests", search)


def is_guest_frame(frame):
    """A program that wasm2c made has guest and host code in one module."""
    target = frame.GetThread().GetProcess().GetTarget()
    return frame.GetModule() in guest_modules(target) and frame.GetLineEntry().IsValid()


def quoted(word):
    """One argument of an LLDB command."""
    return '"' + re.sub(r'["\\`$]', r"\\\g<0>", word) + '"'


def execute(debugger, command, context):
    result = lldb.SBCommandReturnObject()
    debugger.GetCommandInterpreter().HandleCommand(command, context, result)
    return result


class Memory:
    """One guest's memory, as one frame sees it. Its methods take guest addresses."""

    def __init__(self, target, frame, module=None):
        self.target = target
        self.process = target.GetProcess()
        self.frame = frame if frame.IsValid() else self.process.GetSelectedThread().GetSelectedFrame()
        guests = guest_modules(target)
        choices = [choice for choice in (module, self.frame.GetModule()) if choice and choice in guests] or guests
        if len(choices) > 1 and choices is guests or not choices:
            raise Unavailable("this frame does not tell which guest is meant")
        self.module = choices[0]

    @staticmethod
    def of(value):
        return Memory(value.GetTarget(), value.GetFrame(), value.GetType().GetModule())

    @property
    def base(self):
        key = "base", str(self.module), self.frame.GetThread().GetThreadID(), self.frame.GetFrameID()
        return facts.remember(self.target, key, self.find_base)

    def find_base(self):
        address = self.module.FindFirstGlobalVariable(self.target, SYMBOL).GetLoadAddress()
        if address != lldb.LLDB_INVALID_ADDRESS:
            return address
        # Only this command evaluates one module's variable in a frame of our choice.
        command = f"target variable --location --shlib {quoted(self.module.GetFileSpec().fullpath)} {SYMBOL}"
        debugger, context = self.target.GetDebugger(), lldb.SBExecutionContext(self.frame)
        was_shown = debugger.GetSetting(SHOW_ARTIFICIAL).GetBooleanValue()
        execute(debugger, f"settings set {SHOW_ARTIFICIAL} true", context)
        result = execute(debugger, command, context)
        execute(debugger, f"settings set {SHOW_ARTIFICIAL} {was_shown}", context)
        found = re.search(rf"^(0x[0-9a-f]+): .*{SYMBOL}", result.GetOutput() or "", re.MULTILINE)
        if not found:
            raise Unavailable("this frame does not tell where linear memory is")
        return int(found[1], 16)

    @property
    def address_size(self):
        """Only a 64-bit guest has this type."""
        return 8 if self.module.FindFirstType("__wasm64") else 4

    def host(self, address):
        return address and self.base + address

    def read(self, address, size):
        error = lldb.SBError()
        data = self.process.ReadMemory(self.base + address, size, error) if size else b""
        if error.Fail() or len(data) < size:
            raise Unavailable(f"guest address {address:#x} cannot be read")
        return data

    def word(self, address, size, signed=False):
        return int.from_bytes(self.read(address, size), "little", signed=signed)

    def address_of(self, value):
        address = value.GetLoadAddress()
        if address == lldb.LLDB_INVALID_ADDRESS or address < self.base:
            raise Unavailable("the value is not in linear memory")
        return address - self.base
