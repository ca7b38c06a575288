"""GDB support for programs that went through WebAssembly. Load it with `source`; `redwarf debug` does so itself."""

import gdb


def locate_memory(_event=None):
    """Evaluating this address tells the relay where linear memory is, before any variable has been read."""
    symbol = gdb.lookup_global_symbol("__wasm_memory")
    try:
        if symbol:
            symbol.value(gdb.selected_frame())
    except gdb.error:
        pass


gdb.events.stop.connect(locate_memory)
