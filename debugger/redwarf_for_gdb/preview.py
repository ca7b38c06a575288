"""Gives GDB the program's symbols while it is not running. `src/debug/preview.ts` makes them on demand."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator

import gdb
from redwarf_preview import IDLE_SECONDS, ask

from .commands import quietly, quoted

INSPECTING = ("list", "ptype", "whatis", "rbreak", "complete", "forward-search")
# A large program is not translated for these alone. Their breakpoints are pending.
BREAKING = ("break", "tbreak")
INSPECTING_INFO = ("functions", "types", "variables", "line", "scope", "source", "sources", "address", "macro")
# The last word of `file.c:12`, `-source file.c -line 12`, `file.c:function` or `scope::function`, without the line.
PLACE = re.compile(r"(?:.*[/: ])?([A-Za-z_][\w.+-]*)(?::\d+| -line \d+)?")


class Preview(gdb.Command):
    """Used by redwarf, before commands that need the program's symbols."""

    def __init__(self, path: str, is_small: bool, has_prompt: bool) -> None:
        super().__init__("maintenance redwarf-preview", gdb.COMMAND_MAINTENANCE)
        self.path = path
        self.is_loaded = self.has_run = False
        self.paths: list[str] = []
        self.names: set[str] | None = None
        commands = INSPECTING + (BREAKING if is_small else ())
        for hook in [f"hook-{name}" for name in commands] + [f"info hook-{name}" for name in INSPECTING_INFO]:
            gdb.execute(f"define {hook}\nmaintenance redwarf-preview\nend")
        gdb.events.new_thread.connect(self.unload)
        gdb.events.breakpoint_created.connect(self.check_spelling)
        gdb.events.before_prompt.connect(self.restore)
        if has_prompt and is_small:
            self.load()
        elif has_prompt:
            import threading

            timer = threading.Timer(IDLE_SECONDS, self.prepare)
            timer.daemon = True
            # GDB's own thread must get the signals.
            with blocked_signals():
                timer.start()

    def prepare(self) -> None:
        with contextlib.suppress(OSError, ValueError):
            if not self.has_run:
                self.paths = ask(self.path, "idle")
                gdb.post_event(self.load)

    def restore(self, _event: None = None) -> None:
        """The real symbols go with the process. At its exit, GDB itself may be leaving."""
        if self.paths:
            self.load()

    def invoke(self, _arguments: str, _from_tty: bool) -> None:
        self.load()

    def load(self) -> None:
        if self.is_loaded or gdb.selected_inferior().pid:
            return
        self.paths = ask(self.path, "images")
        self.is_loaded = True
        for path in self.paths:
            quietly(f"add-symbol-file {quoted(path)}")

    def unload(self, _event: object) -> None:
        """Its addresses are made up, so it has to go before any breakpoint is inserted."""
        self.has_run = True
        if not self.is_loaded:
            return
        self.is_loaded = False
        for path in self.paths:
            # GDB has yet to relocate the program, so nothing may be inserted now.
            quietly(f"with breakpoint always-inserted off -- remove-symbol-file {quoted(path)}")

    def check_spelling(self, point: gdb.Breakpoint) -> None:
        """Without the symbols, GDB says of every place that it does not know it."""
        place = PLACE.fullmatch(point.location or "")
        if self.is_loaded or gdb.selected_inferior().pid or not (point.visible and point.pending and place):
            return
        self.names = self.names or set(ask(self.path, "names"))
        if place[1] not in self.names:
            is_guess = gdb.convenience_variable("_redwarf_foreign_host") is not None
            subject = "the modules that the command names have" if is_guess else "the program has"
            gdb.write(f'redwarf: {subject} no function or file "{place[1]}"\n', gdb.STDERR)


@contextlib.contextmanager
def blocked_signals() -> Iterator[None]:
    import signal

    before = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def install() -> None:
    path = gdb.convenience_variable("_redwarf_preview")
    if path is not None:
        is_small, has_prompt = (bool(gdb.convenience_variable(f"_redwarf_{it}")) for it in ("is_small", "has_prompt"))
        Preview(path.string(), is_small, has_prompt)
