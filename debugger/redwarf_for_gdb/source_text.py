"""Has GDB read source files anew for new JIT code. By itself it does so only when the engine's own file has changed."""

import gdb

from .commands import quietly


def forget(event: gdb.NewObjFileEvent) -> None:
    if not event.new_objfile.is_file:
        quietly("maintenance flush source-cache")
