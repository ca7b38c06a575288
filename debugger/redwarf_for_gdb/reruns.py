"""Keeps breakpoints in JIT code from one run to the next.

A run starts without that code. GDB then disables, for good, each breakpoint in it that has a condition or was set
after the code had been loaded. It leaves one alone that is disabled already, so we hold them until the code is back.
"""

import gdb


def is_resolvable(point):
    try:
        return bool(gdb.decode_line(point.location))
    except gdb.error:
        return False


class HeldBreakpoints:
    def __init__(self):
        self.held = []
        self.has_jit_code = False
        self.is_between_runs = False
        gdb.events.exited.connect(self.on_exit)
        gdb.events.new_thread.connect(self.on_thread)
        gdb.events.new_objfile.connect(self.on_objfile)

    def on_exit(self, _event):
        self.is_between_runs = self.has_jit_code
        self.release(lambda point: True)

    def on_thread(self, _event):
        if not self.is_between_runs:
            return
        self.is_between_runs = False
        points = [point for point in gdb.breakpoints() if point.visible and point.enabled and point.location]
        self.held = [point for point in points if not is_resolvable(point)]
        for point in self.held:
            point.enabled = False

    def on_objfile(self, event):
        if event.new_objfile.filename.startswith("<in-memory"):
            self.has_jit_code = True
            self.release(lambda point: not point.pending)

    def release(self, is_ready):
        ready = [point for point in self.held if point.is_valid() and is_ready(point)]
        for point in ready:
            point.enabled = True
        self.held = [point for point in self.held if point not in ready]
