"""What `redwarf dap` needs in GDB's adapter, beside `redwarf_gdb.py`: data breakpoints."""

from __future__ import annotations

from typing import Any

import gdb
from gdb.dap.breakpoint import suppress_new_breakpoint_event
from gdb.dap.frames import frame_for_id
from gdb.dap.server import request
from gdb.dap.varref import find_variable

# The processor cannot watch reads alone.
ACCESS = {"write": gdb.WP_WRITE, "readWrite": gdb.WP_ACCESS}


class DataBreakpoints:
    """Each watches an address, which a convenience variable holds. Its name is the editor's id for the data."""

    def __init__(self) -> None:
        self.count = 0
        self.points: list[gdb.Breakpoint] = []

    def value_of(self, arguments: dict[str, Any]) -> gdb.Value:
        if arguments.get("variablesReference"):
            child = find_variable(arguments["variablesReference"]).find_child_by_name(arguments["name"])
            # The field has its underscore since GDB 16.
            value: gdb.Value = child._value if hasattr(child, "_value") else child.value
            return value
        if arguments.get("frameId") is not None:
            frame_for_id(arguments["frameId"]).select()
        return gdb.parse_and_eval(arguments["name"])

    def describe(self, **arguments: Any) -> dict[str, Any]:
        address = self.value_of(arguments).address
        if address is None:
            return {"dataId": None, "description": f"{arguments['name']} is not in memory"}
        self.count += 1
        name = f"_watched_{self.count}"
        gdb.set_convenience_variable(name, address)
        return {"dataId": name, "description": arguments["name"], "accessTypes": list(ACCESS)}

    def add(self, wanted: dict[str, Any]) -> dict[str, Any]:
        try:
            access = ACCESS.get(wanted.get("accessType", "write"), gdb.WP_ACCESS)
            with suppress_new_breakpoint_event():
                point = gdb.Breakpoint(f"*${wanted['dataId']}", gdb.BP_WATCHPOINT, access)
                self.points.append(point)
                point.condition = wanted.get("condition")
                point.ignore_count = max(0, int(wanted.get("hitCondition", 1)) - 1)
        except (gdb.error, ValueError) as error:
            return {"verified": False, "message": str(error)}
        return {"id": point.number, "verified": True}

    def replace(self, *, breakpoints: list[dict[str, Any]], **_: Any) -> dict[str, Any]:
        with suppress_new_breakpoint_event():
            for point in filter(gdb.Breakpoint.is_valid, self.points):
                point.delete()
        self.points = []
        return {"breakpoints": [self.add(wanted) for wanted in breakpoints]}


def install() -> None:
    """The adapter checks a request's arguments against its function's annotations, so these have none."""
    data = DataBreakpoints()
    request("dataBreakpointInfo")(lambda **arguments: data.describe(**arguments))
    request("setDataBreakpoints")(lambda **arguments: data.replace(**arguments))


install()
