"""Has GDB read large JIT images from a file. `src/debug/relay/image-window.ts` puts them there.

The setting for that holds for all files. An outline has no read-only section. But a real file's may be out of date, or
lie among the guest's addresses.
"""

import os

import gdb

from .commands import given_path, quietly, quoted
from .memory import memory_symbol


def install() -> None:
    path = given_path("image_window")
    if path is None:
        return
    scratch = os.path.dirname(os.path.realpath(path))

    def is_real(objfile: gdb.Objfile, may_be_preview: bool = False) -> bool:
        if not objfile.is_file:
            return False
        is_ours = os.path.realpath(objfile.filename or "").startswith(f"{scratch}/")
        return not is_ours or bool(not may_be_preview and memory_symbol(objfile))

    def on_objfile(event: gdb.NewObjFileEvent) -> None:
        if is_real(event.new_objfile, may_be_preview=not gdb.selected_inferior().pid):
            gdb.set_parameter("trust-readonly-sections", False)

    if any(map(is_real, gdb.objfiles())):
        return
    quietly(f"add-symbol-file {quoted(path)}")
    gdb.set_parameter("trust-readonly-sections", True)
    gdb.events.new_objfile.connect(on_objfile)
