"""Whole runs, through LLDB's Python API."""

import os
import re

import lldb
from runs import Run

MOST_FRAMES = 60


class LldbRun(Run):
    def __init__(self, debugger):
        super().__init__()
        self.debugger = debugger
        self.target = debugger.GetSelectedTarget()
        self.points = {}
        for name in self.job["mains"]:
            self.target.BreakpointCreateByName(name)

    @property
    def thread(self):
        return self.target.GetProcess().GetSelectedThread()

    def move(self, command):
        result = lldb.SBCommandReturnObject()
        self.debugger.SetAsync(False)
        context = lldb.SBExecutionContext(self.thread.GetSelectedFrame())
        self.debugger.GetCommandInterpreter().HandleCommand(command, context, result)
        if not result.Succeeded():
            raise RuntimeError(f"{command}: {result.GetError()}")

    def is_stopped(self):
        return self.target.GetProcess().GetState() == lldb.eStateStopped

    def resume(self):
        self.debugger.SetAsync(False)
        self.target.GetProcess().Continue()

    def stack(self):
        places = []
        for index in range(MOST_FRAMES):
            frame = self.thread.GetFrameAtIndex(index)
            if not frame:
                break
            entry = frame.GetLineEntry()
            places.append((os.path.normpath(entry.GetFileSpec().fullpath) if entry else "", entry.GetLine()))
            if places[-1][0].startswith(self.sources) and re.search(r"main(::h\w+)?$", frame.GetFunctionName() or ""):
                break
        return places

    def delete_breakpoints(self):
        self.target.DeleteAllBreakpoints()

    def break_at(self, path, line, ignored):
        point = self.target.BreakpointCreateByLocation(path, line)
        point.SetIgnoreCount(ignored)
        self.points[point.GetID()] = point
        return point

    def disable_stopped(self):
        thread = self.thread
        for at in range(0, thread.GetStopReasonDataCount(), 2):
            point = self.points.get(thread.GetStopReasonDataAtIndex(at))
            if point and point.GetHitCount() >= self.job["mostHits"]:
                point.SetEnabled(False)

    def hit_count(self, point):
        return point.GetHitCount()

    def watch(self, expression):
        self.move(f"watchpoint set variable {expression}")

    def number(self, expression):
        frame = self.thread.GetSelectedFrame()
        name, path = re.fullmatch(r"(\w+)(.*)", expression).groups()
        own = frame.GetModule().FindFirstGlobalVariable(self.target, name)
        value = own.GetValueForExpressionPath(path) if path else own
        return (value if value.GetError().Success() else frame.EvaluateExpression(expression)).GetValueAsUnsigned()


def __lldb_init_module(debugger, _):
    global run
    run = LldbRun(debugger)
