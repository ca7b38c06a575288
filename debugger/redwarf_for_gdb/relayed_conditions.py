"""Lets the relay evaluate the breakpoints' conditions, while all of them are plain."""

from __future__ import annotations

import contextlib

import gdb

from .plain_conditions import Verdict, judge
from .relay import is_remote

Place = tuple[str, int]


def vouch(addresses: set[int]) -> bool:
    connection = gdb.selected_inferior().connection
    assert isinstance(connection, gdb.RemoteTargetConnection)
    with contextlib.suppress(RuntimeError):
        return connection.send_packet(f"qredwarf.Conditions:{','.join(map(str, addresses))}") == b"OK"
    return False


class RelayedConditions:
    def __init__(self) -> None:
        self.places: dict[int, dict[Place, Verdict]] = {}
        self.switch(True)
        gdb.events.breakpoint_created.connect(self.on_change)
        gdb.events.breakpoint_modified.connect(self.on_change)
        gdb.events.breakpoint_deleted.connect(self.on_deleted)
        gdb.events.before_prompt.connect(self.resume)

    def switch(self, is_on: bool) -> None:
        """Unlike `set breakpoint condition-evaluation`, this is safe while GDB is resolving breakpoints."""
        self.is_on = is_on
        gdb.execute(f"set remote conditional-breakpoints-packet {'on' if is_on else 'off'}", to_string=True)

    def on_change(self, point: gdb.Breakpoint) -> None:
        condition = point.condition if point.type in (gdb.BP_BREAKPOINT, gdb.BP_HARDWARE_BREAKPOINT) else None
        places = [(condition, location.address) for location in point.locations] if condition else []
        # Each hit is a change too.
        if set(places) != self.places.get(point.number, {}).keys():
            self.places[point.number] = {place: judge(*place) for place in places}
            if self.is_on and not self.vouch_for_all():
                self.switch(False)

    def on_deleted(self, point: gdb.Breakpoint) -> None:
        self.places.pop(point.number, None)

    def vouch_for_all(self) -> bool:
        verdicts = [(address, verdict) for places in self.places.values() for (_, address), verdict in places.items()]
        may_compile = all(verdict != Verdict.OTHER for _, verdict in verdicts)
        doubted = {address for address, verdict in verdicts if verdict != Verdict.PLAIN}
        addresses = {address for address, _ in verdicts if may_compile} - doubted
        return is_remote() and vouch(addresses) and may_compile

    def resume(self) -> None:
        if self.is_on or gdb.parameter("breakpoint condition-evaluation") != "auto" or not self.vouch_for_all():
            return
        self.switch(True)
        # GDB has kept the bytecode of conditions that changed meanwhile. This has it compile them again.
        for mode in ("host", "auto"):
            gdb.execute(f"set breakpoint condition-evaluation {mode}", to_string=True)


def install() -> None:
    if is_remote() and vouch(set()):
        RelayedConditions()
