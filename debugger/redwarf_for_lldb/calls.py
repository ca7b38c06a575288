"""Makes a call of a guest function an error. LLDB ignores `DW_CC_nocall`, and would use the host's convention.

LLDB puts a prefix before each expression. Ours turns each guest function's symbol into one that does not exist.
"""

import re
import tempfile

import lldb

from .memory import execute, guest_modules

SETTING = "target.expr-prefix"
REFUSAL = "a_guest_function_cannot_be_called"


class Guard:
    def __init__(self):
        self.modules, self.file, self.own_prefix = [], None, None

    def update(self, target):
        modules, debugger = guest_modules(target), target.GetDebugger()
        if modules == self.modules:
            return
        if self.own_prefix is None:
            self.own_prefix = debugger.GetSetting(SETTING).GetStringValue(4096)
        names = {name for module in modules for name in function_symbols(module)}
        self.modules, self.file = modules, tempfile.NamedTemporaryFile("w", prefix="redwarf-", suffix=".h")
        if self.own_prefix:
            with open(self.own_prefix) as own:
                print(own.read(), file=self.file)
        aliases = "".join(f".set {name},{REFUSAL};" for name in sorted(names))
        print(f'__asm__("{aliases}");', file=self.file, flush=True)
        execute(debugger, f"settings set {SETTING} {self.file.name}", lldb.SBExecutionContext(target))


def function_symbols(module):
    """Those that an expression can name."""
    names = (symbol.GetMangledName() or symbol.GetName() for symbol in module if symbol.GetType() == lldb.eSymbolTypeCode)
    return (name for name in names if re.fullmatch(r"[A-Za-z_]\w*", name or "", re.ASCII))
