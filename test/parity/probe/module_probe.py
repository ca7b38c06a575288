"""Answers the native build's questions from the module's own DWARF and snapshots of the Wasm machine."""

import bisect
import json
import os
import re
from pathlib import Path

from dwarf_text import read_entries
from locations import Frame, Place, little_endian
from module_values import ModuleValue
from session import keyed_frames
from walk import Missing, Walk

job = json.loads(Path(os.environ["PARITY_JOB"]).read_text())
folder = Path(job["folder"])
entries = read_entries((folder / "unit").read_text()).values()


def is_global(entry):
    scope = entry.parent
    while scope.tag == "namespace":
        scope = scope.parent
    return scope.tag == "compile_unit"


GLOBALS = {entry.qualified_name: entry for entry in entries if entry.tag == "variable" and is_global(entry)}


class Scope:
    """A source-level frame: a function or inlined call, and the blocks inside it, outermost first."""

    table = job["table"]

    def __init__(self, frame, blocks, line):
        self.frame, self.blocks, self.line = frame, blocks, line

    def find(self, name):
        for block in reversed(self.blocks):
            abstract = block.origin().children if block.origin() else []
            for entry in block.children + abstract:
                if entry.tag in ("variable", "formal_parameter") and entry.name == name:
                    return entry
        return GLOBALS.get(name) or next((entry for entry in GLOBALS.values() if entry.name == name), None)

    def location(self, entry):
        return entry.expression_at("location", self.frame.address)

    def value_of(self, entry):
        value = ModuleValue(self, entry.reference("type"), Place([]))
        constant = entry.get("const_value")
        if constant is not None:
            is_block = constant.startswith("<")
            data = bytes.fromhex(constant.split(">")[1]) if is_block else little_endian(int(constant, 0), value.size)
            value.place = Place(list(data))
        # The linker gives that address to data that it has dropped.
        elif self.location(entry) not in (None, "DW_OP_addr 0xffffffff"):
            value.place = self.frame.place(self.location(entry), value.size)
        else:
            raise Missing("not located")
        return value

    def result(self, stop):
        """The top of the caller's operand stack, or else what the first parameter points at, just after the return."""
        top = snapshots[str(stop)][0]["returned"]
        self.frame.memory = (folder / f"memory-after-{stop}").read_bytes()
        place = Place(list(bytes.fromhex(top))) if top else Place(self.frame.memory, self.frame.slot(0, 0))
        return ModuleValue(self, self.blocks[0].reference("type"), place)

    def is_whole(self, entry):
        try:
            value = self.value_of(entry)
            return value.place.read(value.size) is not None
        except Missing:
            return False


# Debuggers count code on line 0 with the row before it.
ROWS = sorted((row for row in job["rows"] if row["line"] != 0 or row["isEnd"]), key=lambda row: row["address"])
FUNCTIONS = [entry for entry in entries if entry.tag == "subprogram" and "low_pc" in entry.own]


def line_at(address):
    row = ROWS[bisect.bisect(ROWS, address, key=lambda row: row["address"]) - 1]
    return None if row["isEnd"] else row["line"]


def scopes_of(frame):
    """Innermost first, with the line of each; None for a line of another file."""
    chain = [entry for entry in FUNCTIONS if entry.covers(frame.address)]
    if not chain:
        return
    frame.function = chain[0]
    while inner := [child for child in chain[-1].children if child.covers(frame.address)]:
        chain.append(inner[0])
    line = line_at(frame.address)
    blocks = []
    for entry in reversed(chain):
        blocks.insert(0, entry)
        if entry.tag != "lexical_block":
            yield Scope(frame, blocks, line)
            is_ours = job["source"] in (entry.get("call_file") or "")
            blocks, line = [], entry.number("call_line") if is_ours else None


def answer(question, scope, variables):
    verb, subject = question["verb"], question["subject"]
    if verb == "line":
        return {"leaves": {"": str(scope.line)}, "location": "the line table"}
    if verb in ("variable", "global"):
        entry = scope.find(subject)
        if entry is None:
            raise Missing("not in scope")
        return {**Walk(scope.value_of(entry), question["kinds"]).result(), "location": scope.location(entry)}
    if verb == "finish":
        return Walk(scope.result(question["stop"]), question["kinds"]).result()
    names = re.findall(r"(?<![\w.:])(?<!->)[A-Za-z_][\w:]*", subject)
    # A name that is no variable is a member of `this`, a type, or a variable that the optimizer left out.
    unknown = [name for name in names if scope.find(name) is None]
    reads = [name for name in names if name not in unknown] + (["this"] if unknown and scope.find("this") else [])
    is_gone = any((question["frame"], name) in variables or (None, name) in variables for name in unknown)
    are_whole = all(scope.is_whole(scope.find(name)) for name in reads)
    return {"reads": reads, "located": bool(reads) and are_whole and not is_gone}


def answers_at(stop, states):
    memory = (folder / f"memory-{stop['line']}").read_bytes()
    scopes = [scope for state in states for scope in scopes_of(Frame(state, memory)) if scope.line is not None]
    frames = keyed_frames((scope.blocks[0].name, scope) for scope in scopes)
    variables = {(q["frame"], q["subject"]) for q in stop["questions"] if q["verb"] == "variable"}
    variables |= {(None, q["subject"]) for q in stop["questions"] if q["verb"] == "global"}
    for question in stop["questions"]:
        try:
            if question["frame"] not in frames:
                raise Missing("no such frame")
            yield answer(question, frames[question["frame"]], variables)
        except Missing as error:
            yield {"error": str(error)}


snapshots = json.loads((folder / "snapshots").read_text())
with open(job["output"], "w") as output:
    for stop in job["stops"]:
        for found in answers_at(stop, snapshots[str(stop["line"])]) if str(stop["line"]) in snapshots else ():
            print(json.dumps({"stop": stop["line"], **found}), file=output)
