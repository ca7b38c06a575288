"""The session and its values, through LLDB's Python API."""

import re
import struct

import lldb

from containers import printed_form
from session import Session
from walk import Missing, Value, quoted_bytes

KINDS = {
    lldb.eTypeClassEnumeration: "integer",
    lldb.eTypeClassPointer: "pointer",
    lldb.eTypeClassReference: "reference",
    lldb.eTypeClassArray: "array",
    lldb.eTypeClassVector: "array",
    lldb.eTypeClassStruct: "struct",
    lldb.eTypeClassClass: "struct",
    lldb.eTypeClassUnion: "struct",
}


def checked(value):
    if not value.IsValid() or value.GetError().Fail():
        raise Missing(value.GetError().GetCString() or "no value")
    return value


def name_of(variable):
    """Without the hash that Rust adds, which depends on the target."""
    return re.sub(r"::h[0-9a-f]{16}$", "", variable.GetName() or "")


class LldbValue(Value):
    def __init__(self, value):
        self.shown = checked(value).GetStaticValue()
        self.shown.SetPreferSyntheticValue(True)
        self.type = self.shown.GetType().GetCanonicalType().GetUnqualifiedType()
        self.size, self.is_union = self.shown.GetByteSize(), self.type.GetTypeClass() == lldb.eTypeClassUnion
        scalar = "float" if self.type.GetTypeFlags() & lldb.eTypeIsFloat else "integer"
        self.kind = {**KINDS, lldb.eTypeClassBuiltin: scalar}.get(self.type.GetTypeClass(), "other")
        self.type_name = (self.type if self.kind == "struct" else self.shown.GetType()).GetName() or ""
        if self.kind == "struct" and self.shown.GetNonSyntheticValue().GetChildAtIndex(0).GetName() == "$variants$":
            self.kind = "variant"

    def viewed_as(self, kind):
        # A script makes a four-byte struct act as a pointer.
        if self.kind == "struct" and kind in ("pointer", "reference") and self.shown.IsSynthetic():
            self.kind = kind
        # And the bits of a `long double` as a number.
        if self.kind == "struct" and kind == "float" and self.shown.GetValue():
            self.kind = kind
        return super().viewed_as(kind)

    def display(self):
        return f"{self.shown.GetValue() or ''} {self.shown.GetSummary() or ''}".strip()

    def address(self):
        return self.shown.GetLoadAddress()

    def moved_to(self, address, type=None):
        return value_of(self.shown.CreateValueFromAddress("element", address, type or self.shown.GetType()))

    def type_argument_at(self, address):
        return self.moved_to(address, self.type.GetTemplateArgumentType(0))

    def number(self):
        printed = self.shown.GetValue()
        if printed is None:
            raise Missing(self.shown.GetError().GetCString() or "no value")
        if self.kind == "float":
            return struct.unpack("f", struct.pack("f", float(printed)))[0] if self.size == 4 else float(printed)
        if self.size > 8:
            return int(printed)
        signed = self.type.GetTypeFlags() & lldb.eTypeIsSigned
        return self.shown.GetValueAsSigned() if signed else self.shown.GetValueAsUnsigned()

    def is_null(self):
        if not self.display():
            raise Missing("no value")
        return re.match(r"(0x0+|0|NULL|nullptr)\b", self.display()) is not None

    def deref(self):
        return value_of(self.shown.Dereference())

    @property
    def target(self):
        target = self.type.GetPointeeType().GetCanonicalType().GetUnqualifiedType()
        if target.IsFunctionType():
            return "function"
        if target.GetByteSize() == 0:
            return "opaque"
        return "char" if target.GetName() in ("char", "unsigned char") else "data"

    def string(self):
        return quoted_bytes(self.display())

    def function(self):
        match = re.search(r"[(<](?:.*`)?(.*?)(?: at \S+)?[)>]$", self.display())
        if not match:
            raise Missing(f"no name in {self.display()}")
        return match[1]

    def length(self):
        return self.shown.GetNumChildren()

    def element(self, index):
        return value_of(self.shown.GetChildAtIndex(index))

    def members(self):
        # Named like a base, an object is shown as its static type, with its virtual bases.
        part = self.shown.CreateChildAtOffset(self.type_name, 0, self.type)
        part.SetPreferSyntheticValue(not session.source.endswith((".rs", ".zig")) and not printed_form(self.type_name))
        return named(list(part))

    def variant(self):
        """LLDB lays out a Rust enum as a union of `$variant$TAG` structs, and `$variant$` for any other tag."""
        cases = {case.GetName(): case for case in self.shown.GetNonSyntheticValue().GetChildAtIndex(0)}
        tags = [tag for tag in (case.GetChildMemberWithName("$discr$") for case in cases.values()) if tag.IsValid()]
        tag = value_of(tags[0]).number() if tags else ""
        names = [f"$variant${tag}", f"$variant${tag and tag & 0xFFFFFFFF}", "$variant$"]
        active = next(cases[name] for name in names if name in cases).GetChildMemberWithName("value")
        return re.search(r"(\w+)(<.*>)?(:\d+)?$", active.GetTypeName().rsplit(">::", 1)[-1])[1], value_of(active)

    def formatted(self):
        if re.search(r"string|String|str$", self.type_name.split("<")[0]):
            return quoted_bytes(self.display()) if self.display() or self.type_name.startswith("std::") else None
        if not self.shown.IsSynthetic():
            return None
        return [value_of(self.shown.GetChildAtIndex(index)) for index in range(self.shown.GetNumChildren(1000))]

    def printed(self, form):
        if form == "text":
            return quoted_bytes(self.display())
        if not self.shown.IsSynthetic():
            return None
        children = [self.shown.GetChildAtIndex(index) for index in range(self.shown.GetNumChildren(1000))]
        if form.endswith("map") and children and children[0].GetName() == "[0]":
            children = [pair.GetChildAtIndex(index) for pair in children for index in (0, 1)]
        return [value_of(child) for child in children]


class PartialValue(Value):
    """What the script shows of a variable that an optimizer has kept in part: its members, by name."""

    def __init__(self, shown):
        self.shown, self.type_name = shown, shown.GetDisplayTypeName()
        self.kind = "struct"

    def viewed_as(self, kind):
        if self.shown.GetSummary() == "<optimized out>" or kind not in ("struct", "array", "variant"):
            raise Missing("optimized out")
        self.kind = kind
        return self

    def length(self):
        return self.shown.GetNumChildren()

    def element(self, index):
        return value_of(self.shown.GetChildAtIndex(index))

    def members(self):
        return named(list(self.shown))

    def variant(self):
        return self.shown.GetSummary(), self


def value_of(value):
    """The script shows a stand-in as the value that it stands for."""
    if not checked(value).GetNonSyntheticValue().GetChildMemberWithName("__type"):
        return LldbValue(value)
    value.SetPreferSyntheticValue(True)
    whole = value.GetChildMemberWithName("__whole")
    return LldbValue(whole) if whole else PartialValue(value)


def named(children):
    """A base class is named after its type, whose template arguments may be spelled differently."""
    names = [child.GetName() for child in children]
    is_base = [name in (child.GetTypeName(), child.GetDisplayTypeName()) for name, child in zip(names, children)]
    return {
        (not is_base[at] and name) or f"<{at}>": lambda at=at: value_of(children[at]) for at, name in enumerate(names)
    }


class EveryCopy:
    """LLDB breaks only in the first copy of a line that a block has, and misses the others of an unrolled loop."""

    rows_by_module = {}

    def __init__(self, point, arguments, _):
        self.point = point
        self.source = arguments.GetValueForKey("source").GetStringValue(200)
        self.unit = arguments.GetValueForKey("unit").GetStringValue(200)
        self.line = arguments.GetValueForKey("line").GetUnsignedIntegerValue()

    def __get_depth__(self):
        return lldb.eSearchDepthModule

    def rows_by_line(self, module):
        key = str(module)
        if key not in self.rows_by_module:
            lines = self.rows_by_module[key] = {}
            for unit in module.compile_units:
                for row in unit if self.unit in str(unit.GetFileSpec()) else ():
                    if row.GetFileSpec().GetFilename() == self.source:
                        lines.setdefault(row.GetLine(), []).append(row)
        return self.rows_by_module[key]

    def __callback__(self, context):
        on_line = self.rows_by_line(context.GetModule()).get(self.line, [])
        for row in on_line:
            # As in GDB, a function's first address is no stop: nothing is set up there.
            is_entry = row.GetStartAddress().GetFunction().GetStartAddress() == row.GetStartAddress()
            if row.GetColumn() == on_line[0].GetColumn() and row.GetEndAddress().IsValid() and not is_entry:
                self.point.AddLocation(row.GetStartAddress())


class LldbSession(Session):
    def __init__(self, debugger):
        super().__init__()
        self.debugger = debugger
        self.target = debugger.GetSelectedTarget()
        self.breakpoints = {}
        for line, stop in self.waiting.items():
            exact_line = f"--file {self.source} --line {line} --move-to-nearest-code false"
            if self.job["everyStatement"]:
                unit = self.job.get("unit", self.source.split(".")[0])
                keys = f"-k source -v {self.source} -k unit -v {unit} -k line -v {line}"
                exact_line = f"--script-class {__name__}.EveryCopy {keys}"
            place = f"--name '{stop['at']}'" if "at" in stop else exact_line
            condition = f"--condition '{stop['if']}'" if "if" in stop else ""
            self.execute(f"breakpoint set {place} {condition}")
            self.breakpoints[line] = self.target.GetBreakpointAtIndex(self.target.GetNumBreakpoints() - 1).GetID()

    def execute(self, command):
        result = lldb.SBCommandReturnObject()
        self.debugger.SetAsync(False)
        # Without a context of its own, a command would run in the frame where the script was started.
        context = lldb.SBExecutionContext(self.thread.GetSelectedFrame() if self.is_stopped() else self.target)
        self.debugger.GetCommandInterpreter().HandleCommand(command, context, result)
        if not result.Succeeded():
            raise Missing(result.GetError())
        return result.GetOutput().strip()

    @property
    def thread(self):
        return self.target.GetProcess().GetSelectedThread()

    def is_stopped(self):
        return self.target.GetProcess().GetState() == lldb.eStateStopped

    def resume(self):
        self.execute("process continue")

    def take_stops(self):
        if self.thread.GetStopReason() != lldb.eStopReasonBreakpoint:
            return []
        hit = [self.thread.GetStopReasonDataAtIndex(at) for at in range(0, self.thread.GetStopReasonDataCount(), 2)]
        self.stop_column = self.thread.GetFrameAtIndex(0).GetLineEntry().GetColumn()
        lines = [line for line in self.waiting if self.breakpoints[line] in hit]
        for line in lines:
            self.target.BreakpointDelete(self.breakpoints[line])
        return lines

    def program_frames(self):
        for frame in self.thread:
            if frame.GetLineEntry().GetFileSpec().GetFilename() == self.source:
                yield frame.GetFunctionName(), frame
                if re.search(r"\bmain(::h\w+)?$", frame.GetFunctionName() or ""):
                    return

    def outermost_frame(self):
        return self.thread.GetFrameAtIndex(self.thread.GetNumFrames() - 1)

    def select(self, frame):
        self.selected = frame
        self.thread.SetSelectedFrame(frame.GetFrameID())

    def line_of(self, frame):
        return frame.GetLineEntry().GetLine()

    def ask_line(self, question):
        if self.line_of(self.selected) == 0:
            raise Missing("no line")
        return super().ask_line(question)

    def variables(self, frame):
        for value in frame.GetVariables(True, True, True, True):
            if value.GetValueType() == lldb.eValueTypeVariableArgument:
                yield value.GetName() or "__unnamed", 0
            # LLDB 19 also calls a native thread-local a local.
            elif value.GetValueType() == lldb.eValueTypeVariableLocal and frame.FindVariable(value.GetName() or ""):
                yield value.GetName(), value.GetDeclaration().GetLine()

    def globals(self, frame):
        values = frame.GetVariables(False, False, True, True)
        ours = (value for value in values if value.GetDeclaration().GetFileSpec().GetFilename() == self.source)
        return {name for name in map(name_of, ours) if re.fullmatch(r"[\w:]+", name)}

    def variable(self, name):
        if name not in dict(self.variables(self.selected)):
            raise Missing("not listed among the frame's variables")
        return value_of(self.selected.FindVariable(name))

    def global_variable(self, name):
        values = self.selected.GetVariables(False, False, True, True)
        listed = [value for value in values if name_of(value) == name and value.GetError().Success()]
        # LLDB reads a native thread-local only in an expression.
        return value_of(listed[0] if listed else self.selected.EvaluateExpression(name))

    def evaluate(self, expression):
        """As `p` does: a variable path where it is one, and otherwise an expression."""
        if re.fullmatch(r"(\w|\.|->|\[\d+\])+", expression):
            value = self.selected.GetValueForVariablePath(expression)
            if value.IsValid() and value.GetError().Success():
                return value_of(value)
        return value_of(self.selected.EvaluateExpression(expression))

    def printed_dynamic(self, expression):
        # `p` shows the static type, and misreads the native build's virtual bases.
        return " ".join(self.execute(f"frame variable {re.sub('[()]', '', expression)}").split())

    def printed(self, expression):
        # The type of a difference or a size is the ABI's business.
        return re.sub(r"^\(.*?\) (?![(*])(\$\d+ = )?", "", " ".join(self.execute(f"p {expression}").split()))

    called = printed

    def frame_text(self):
        return re.sub(r"^.*?`| at \S+$", "", self.execute("frame info"))

    def examine_bytes(self, expression):
        return self.execute(f"x/8xb '{expression}'")

    def assign(self, assignment):
        self.execute(f"p {assignment}")

    def run_to_change(self, expression):
        try:
            self.execute(f"watchpoint set variable '{expression}'")
        except Missing:
            self.execute(f"watchpoint set expression --size 4 -- &({expression})")
        self.resume()
        stopped = self.is_stopped() and self.thread.GetStopReason() == lldb.eStopReasonWatchpoint
        self.target.DeleteAllWatchpoints()
        if not stopped:
            raise Missing("the watchpoint did not stop the program")

    def finish(self):
        self.target.DisableAllBreakpoints()
        self.execute("finish")
        self.target.EnableAllBreakpoints()
        shown = re.search(r"Return value: .*?\) (\$\d+) =", self.execute("thread info"))
        if not shown:
            return None
        value = self.thread.GetStopReturnValue()
        return value_of(value if value.IsValid() else self.target.EvaluateExpression(shown[1]))

    def has_result(self, frame):
        return not frame.IsInlined() and frame.GetFunction().GetType().GetFunctionReturnType().GetByteSize() > 0


def __lldb_init_module(debugger, _):
    global session
    session = LldbSession(debugger)
