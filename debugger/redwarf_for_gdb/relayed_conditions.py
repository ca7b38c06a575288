"""Lets the relay evaluate the breakpoints' conditions during `run` and `continue`, if all of them are plain.

Other commands have breakpoints of their own. Where one shares an address with a conditional one, GDB does not tell a
stub, and the command would miss its stop.
"""

from __future__ import annotations

import contextlib
from typing import Any

import gdb

from .commands import quietly
from .plain_conditions import Verdict, judge
from .relay import is_remote

Place = tuple[str, int]


def vouch(addresses: set[int]) -> bool:
    connection: Any = gdb.selected_inferior().connection
    with contextlib.suppress(RuntimeError):
        return is_remote() and connection.send_packet(f"qredwarf.Conditions:{','.join(map(str, addresses))}") == b"OK"
    return False


def has_users_hook(command: str) -> bool:
    with contextlib.suppress(gdb.error):
        return bool(quietly(f"show user hook-{command}"))
    return False


class RelayedConditions(gdb.Command):
    """Used by redwarf, before `run` and `continue`."""

    def __init__(self) -> None:
        super().__init__("maintenance redwarf-conditions", gdb.COMMAND_MAINTENANCE)
        self.places: dict[int, dict[Place, Verdict]] = {}
        self.is_on = False
        for command in ("run", "continue"):
            if not has_users_hook(command):
                gdb.execute(f"define hook-{command}\nmaintenance redwarf-conditions\nend")
        gdb.events.breakpoint_created.connect(self.on_change)
        gdb.events.breakpoint_modified.connect(self.on_change)
        gdb.events.breakpoint_deleted.connect(lambda point: self.places.pop(point.number, None))
        gdb.events.free_objfile.connect(self.on_free)
        for event in (gdb.events.stop, gdb.events.exited, gdb.events.before_prompt):
            event.connect(self.switch_off)

    def invoke(self, _arguments: str, _from_tty: bool) -> None:
        points = gdb.breakpoints()
        # GDB does not give the condition of a pending breakpoint.
        if not any(point.condition or point.pending for point in points):
            return
        if gdb.parameter("breakpoint condition-evaluation") != "auto":
            return
        if "watchpoint scope" in quietly("maintenance info breakpoints"):
            return
        for point in points:
            self.judge_places(point)
        self.is_on = self.vouch_for_all()
        if self.is_on:
            quietly("set remote conditional-breakpoints-packet on")
            # This has GDB compile the conditions again.
            for mode in ("host", "auto"):
                quietly(f"set breakpoint condition-evaluation {mode}")

    def switch_off(self, _event: object = None) -> None:
        """Unlike `set breakpoint condition-evaluation`, this is safe while GDB is resolving breakpoints."""
        if self.is_on:
            self.is_on = False
            quietly("set remote conditional-breakpoints-packet off")
            vouch(set())

    def on_free(self, event: gdb.FreeObjFileEvent) -> None:
        """GDB keeps a location after its JIT image has gone, and would crash on the symbols of its condition."""
        self.places.clear()
        if not event.objfile.is_file:
            self.switch_off()

    def judge_places(self, point: gdb.Breakpoint) -> bool:
        """Tells whether they have changed."""
        condition = point.condition if point.type in (gdb.BP_BREAKPOINT, gdb.BP_HARDWARE_BREAKPOINT) else None
        places = {(condition, location.address) for location in point.locations} if condition else set()
        has_changed = places != self.places.get(point.number, {}).keys()
        if has_changed:
            self.places[point.number] = {place: judge(*place) for place in places}
        return has_changed

    def on_change(self, point: gdb.Breakpoint) -> None:
        if not self.is_on:
            self.places.pop(point.number, None)
        elif self.judge_places(point) and not self.vouch_for_all():
            self.switch_off()

    def vouch_for_all(self) -> bool:
        verdicts = [(address, verdict) for places in self.places.values() for (_, address), verdict in places.items()]
        doubted = {address for address, verdict in verdicts if verdict != Verdict.PLAIN}
        may_compile = all(verdict != Verdict.OTHER for _, verdict in verdicts)
        return may_compile and vouch({address for address, _ in verdicts} - doubted)


def install() -> None:
    if vouch(set()):
        RelayedConditions()
