"""Whole runs, through GDB's Python API."""

import os

import gdb
from runs import Run

MOST_FRAMES = 60


def execute(command):
    return gdb.execute(command, to_string=True)


class GdbRun(Run):
    def __init__(self):
        super().__init__()
        self.hit = []
        for setting in ("breakpoint pending on", "breakpoint always-inserted on", "print frame-arguments none"):
            execute(f"set {setting}")
        gdb.events.stop.connect(lambda event: setattr(self, "hit", getattr(event, "breakpoints", [])))
        for name in self.job["mains"]:
            execute(f"break {name}")

    def is_stopped(self):
        return gdb.selected_thread() is not None

    def resume(self):
        execute("continue")

    def move(self, command):
        execute(command)

    def stack(self):
        places, frame = [], gdb.newest_frame()
        while frame and len(places) < MOST_FRAMES:
            place = frame.find_sal()
            places.append((os.path.normpath(place.symtab.fullname()) if place.symtab else "", place.line))
            if places[-1][0].startswith(self.sources) and (frame.name() or "").endswith("main"):
                break
            frame = frame.older()
        return places

    def delete_breakpoints(self):
        for point in gdb.breakpoints():
            if point.visible:
                point.delete()

    def break_at(self, path, line, ignored):
        point = gdb.Breakpoint(source=path, line=line, internal=True)
        point.ignore_count = ignored
        return point

    def disable_stopped(self):
        for point in self.hit:
            point.enabled = False

    def hit_count(self, point):
        return point.hit_count

    def watch(self, expression):
        execute(f"watch {expression}")

    def number(self, expression):
        return int(gdb.parse_and_eval(expression))


run = GdbRun()
