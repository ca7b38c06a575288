"""Keeps breakpoints in JIT code while that code is away.

A run starts without it, and a test runner drops each copy of a module before it loads the next.
GDB then disables, for good, each breakpoint in it that has a condition or was set after the code had been loaded.
It leaves one alone that is disabled already, so we hold them until the code is back.
"""

import gdb


def is_resolvable(point):
    try:
        return bool(gdb.decode_line(point.location))
    except gdb.error:
        return False


def objfiles_of(point):
    symtabs = (gdb.find_pc_line(location.address).symtab for location in point.locations if location.address)
    return {symtab and symtab.objfile for symtab in symtabs}


class HeldBreakpoints:
    def __init__(self):
        self.held = []
        self.owners = {}
        self.has_jit_code = False
        self.is_between_runs = False
        gdb.events.exited.connect(self.on_exit)
        gdb.events.new_thread.connect(self.on_thread)
        gdb.events.new_objfile.connect(self.on_objfile)
        gdb.events.breakpoint_created.connect(self.note_owners)
        gdb.events.free_objfile.connect(self.on_freed)

    def note_owners(self, point):
        """While an objfile is being freed, it is too late to ask."""
        if point.visible and point.location:
            self.owners[point] = objfiles_of(point)

    def on_freed(self, event):
        for point, owners in self.owners.items():
            was_last = owners == {event.objfile}
            owners.discard(event.objfile)
            if was_last and gdb.selected_inferior().threads() and point.is_valid() and point.enabled:
                point.enabled = False
                self.held.append(point)

    def on_exit(self, _event):
        self.is_between_runs = self.has_jit_code
        self.release(lambda point: True)

    def on_thread(self, _event):
        if not self.is_between_runs:
            return
        self.is_between_runs = False
        points = [point for point in gdb.breakpoints() if point.visible and point.enabled and point.location]
        for point in points:
            if not is_resolvable(point):
                point.enabled = False
                # Those of a preview are held already.
                self.held.append(point)

    def on_objfile(self, event):
        if event.new_objfile.filename.startswith("<in-memory"):
            self.has_jit_code = True
            self.release(lambda point: not point.pending)
        elif gdb.selected_inferior().pid:
            # A library may hold the guest. GDB has yet to look for the breakpoints' places in it.
            return self.release(is_resolvable)
        self.owners = {}
        for point in gdb.breakpoints():
            self.note_owners(point)

    def release(self, is_ready):
        ready = [point for point in self.held if point.is_valid() and is_ready(point)]
        for point in ready:
            point.enabled = True
        self.held = [point for point in self.held if point not in ready]
