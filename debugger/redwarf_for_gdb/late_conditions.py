"""Keeps a pending breakpoint that got its condition later, by `condition` or from an editor.

GDB forgets that such a breakpoint may wait, and disables it for good when the next library does not have its place.
It leaves one alone that is disabled already, so we hold it while the program loads.
"""

from __future__ import annotations

import gdb


class LateConditions:
    def __init__(self) -> None:
        self.first_conditions: dict[int, str | None] = {}
        self.changed: set[int] = set()
        self.held: list[gdb.Breakpoint] = []
        gdb.events.breakpoint_created.connect(self.on_created)
        gdb.events.breakpoint_modified.connect(self.on_modified)
        for event in (gdb.events.new_thread, gdb.events.new_objfile, gdb.events.free_objfile):
            event.connect(self.hold)
        gdb.events.stop.connect(self.release)
        gdb.events.exited.connect(self.release)

    def on_created(self, point: gdb.Breakpoint) -> None:
        self.first_conditions[point.number] = point.condition

    def on_modified(self, point: gdb.Breakpoint) -> None:
        if point.pending and point.condition != self.first_conditions.get(point.number):
            self.changed.add(point.number)
        elif not point.pending and point in self.held:
            self.held.remove(point)
            point.enabled = True

    def hold(self, _event: object) -> None:
        for point in gdb.breakpoints() if self.changed and gdb.selected_inferior().pid else ():
            if point.number in self.changed and point.pending and point.enabled:
                point.enabled = False
                self.held.append(point)

    def release(self, _event: object) -> None:
        while self.held:
            point = self.held.pop()
            if point.is_valid():
                point.enabled = True
