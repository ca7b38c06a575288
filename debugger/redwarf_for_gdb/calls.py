"""Tells the relay of each call that GDB is about to make, so that it reaches the guest. docs/calls.md tells how."""

from __future__ import annotations

import json
import re
from types import SimpleNamespace
from typing import Any

import gdb
import redwarf_session

from . import arguments, expressions, function_pointers, traps
from .commands import quietly

UNWINDS = "unwindonsignal" if int(gdb.VERSION.split(".")[0]) < 15 else "unwind-on-signal"


class Calls:
    """The server of the portable engines needs no announcement."""

    def __init__(self, announces: bool = True) -> None:
        self.announces = announces
        self.has_stopped = False
        # What the user had, while we have changed it for one call.
        self.unwinds: bool | None = None
        gdb.events.inferior_call.connect(self.on_call)
        gdb.events.stop.connect(self.on_stop)
        gdb.set_parameter("may-call-functions", True)
        gdb.set_parameter(UNWINDS, True)

    def on_call(self, event: Any) -> None:
        if isinstance(event, gdb.InferiorCallPreEvent):
            self.announce(int(event.address) % 2**64)
        elif gdb.selected_thread() and gdb.newest_frame().type() != gdb.DUMMY_FRAME:
            signal = re.search(r"signal (SIG\w+)", quietly("info program"))
            if signal:
                self.on_signal(signal[1])

    def on_stop(self, _event: gdb.StopEvent) -> None:
        self.has_stopped = True

    def on_signal(self, signal: str) -> None:
        if signal == "SIGINT":
            # Ctrl-C may find the engine in the middle of something that it has to finish.
            self.unwinds = bool(gdb.parameter(UNWINDS))
            gdb.set_parameter(UNWINDS, False)
            gdb.post_event(self.restore)
        elif not self.has_stopped:
            # From version 15, GDB has no event for a stop that it is going to undo.
            event: Any = SimpleNamespace(stop_signal=signal)
            traps.announce(event)

    def restore(self) -> None:
        if self.unwinds is not None:
            gdb.set_parameter(UNWINDS, self.unwinds)
        self.unwinds = None

    def announce(self, address: int) -> None:
        self.restore()
        self.has_stopped = False
        if not self.announces:
            return
        symbol = quietly(f"info symbol {address:#x}").split(" in ")[0]
        details = {
            "address": f"{address:x}",
            "language": arguments.language(),
            "isMalloc": symbol in ("malloc", "malloc@plt"),
            "kinds": arguments.kinds_for(symbol),
        }
        reply = arguments.send(f"qredwarf.Call:{json.dumps(details).encode().hex()}")
        if reply != "OK":
            gdb.write(f"redwarf: {bytes.fromhex(reply).decode()}\n", gdb.STDERR)


def install() -> None:
    if gdb.convenience_variable("_redwarf_has_machine"):
        Calls(announces=False)
        expressions.install()
        function_pointers.install()
    path = gdb.convenience_variable("_redwarf_questions")
    if path is None:
        return
    redwarf_session.path = path.string()
    if gdb.convenience_variable("_redwarf_calls"):
        Calls()
        arguments.install()
        expressions.install()
        function_pointers.install()
