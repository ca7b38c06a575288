"""Says so when a command or a process of the user's own has nothing to debug."""

import gdb

ADVICE = (
    "Node must keep NODE_OPTIONS, or else be given --import redwarf/register; "
    'another host must load the output of "redwarf attach", or use redwarf.h; and the module needs debug information'
)


class NoGuest:
    def __init__(self) -> None:
        self.has_guest = False
        self.is_new = True
        gdb.events.new_objfile.connect(self.on_objfile)
        gdb.events.stop.connect(self.on_stop)
        gdb.events.exited.connect(self.on_exit)

    def on_objfile(self, event: gdb.NewObjFileEvent) -> None:
        self.has_guest = self.has_guest or is_guest(event.new_objfile)

    def is_idle(self) -> bool:
        return not self.has_guest and not any(map(is_guest, gdb.objfiles()))

    def on_stop(self, _event: gdb.StopEvent) -> None:
        if self.is_new and gdb.selected_inferior().was_attached and self.is_idle():
            gdb.write(f"redwarf: the process has registered no WebAssembly yet. {ADVICE}\n", gdb.STDERR)
        self.is_new = False

    def on_exit(self, event: gdb.ExitedEvent) -> None:
        if hasattr(event, "exit_code") and self.is_idle():
            gdb.write(f"redwarf: the command loaded no WebAssembly to stop in. {ADVICE}\n", gdb.STDERR)
        self.has_guest = False


def is_guest(objfile: gdb.Objfile) -> bool:
    is_jit_code = (objfile.filename or "").startswith("<in-memory")
    return is_jit_code or objfile.lookup_global_symbol("__wasm_memory") is not None


def install() -> None:
    if gdb.convenience_variable("_redwarf_foreign_host") is not None:
        NoGuest()
