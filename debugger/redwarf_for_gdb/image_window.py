"""Has GDB read large JIT images from a file. `src/debug/relay/image-window.ts` puts them there."""

import os

import gdb

from .commands import given_path, quietly, quoted
from .memory import memory_symbol


def install() -> None:
    path = given_path("image_window")
    if path is None:
        return
    scratch = os.path.dirname(os.path.realpath(path))

    def distrust_real_file(event: gdb.NewObjFileEvent) -> None:
        """The setting holds for all files. An outline has no read-only section, but a real one may be out of date."""
        objfile = event.new_objfile
        if not objfile.is_file:
            return
        is_ours = os.path.realpath(objfile.filename or "").startswith(f"{scratch}/")
        if not is_ours or (gdb.selected_inferior().pid and memory_symbol(objfile)):
            gdb.set_parameter("trust-readonly-sections", False)

    quietly(f"add-symbol-file {quoted(path)}")
    gdb.set_parameter("trust-readonly-sections", True)
    gdb.events.new_objfile.connect(distrust_real_file)
