"""The session and its values, through GDB's Python API."""

import os
import re
import subprocess

import gdb

from session import Session
from walk import Missing, Value, quoted_bytes

KINDS = {
    gdb.TYPE_CODE_INT: "integer",
    gdb.TYPE_CODE_CHAR: "integer",
    gdb.TYPE_CODE_BOOL: "integer",
    gdb.TYPE_CODE_ENUM: "integer",
    gdb.TYPE_CODE_FLT: "float",
    gdb.TYPE_CODE_PTR: "pointer",
    gdb.TYPE_CODE_REF: "reference",
    gdb.TYPE_CODE_RVALUE_REF: "reference",
    gdb.TYPE_CODE_ARRAY: "array",
    gdb.TYPE_CODE_STRUCT: "struct",
    gdb.TYPE_CODE_UNION: "struct",
}
SETTINGS = ("breakpoint pending on", "width 0", "confirm off", "backtrace past-main on", "may-call-functions off")


def execute(command):
    return gdb.execute(command, to_string=True).strip()


def name_of(frame):
    """GDB cannot demangle all of clang's names, natively either, and the native answers may be LLDB's."""
    name = frame.name() or ""
    return subprocess.check_output([os.environ["PARITY_CXXFILT"], name], text=True) if name.startswith("_Z") else name


def is_function_entry(pc):
    block = gdb.block_for_pc(pc)
    while block.superblock and not block.superblock.is_static:
        block = block.superblock
    return block.start == pc


class GdbValue(Value):
    def __init__(self, value):
        self.value = value
        self.type = value.type.strip_typedefs()
        self.size, self.is_union = self.type.sizeof, self.type.code == gdb.TYPE_CODE_UNION
        self.kind = KINDS.get(self.type.code, "other")
        self.type_name = (self.type.name if self.kind == "struct" else value.type.name) or ""
        if self.kind == "struct" and any(field.artificial and not field.name for field in self.type.fields()):
            self.kind = "variant"

    def viewed_as(self, kind):
        # DWARF alone can show what lies behind a guest pointer only in an array of one, or a structure.
        if self.kind == "array" and kind != "array" and self.length() == 1:
            return self.element(0).viewed_as(kind)
        if self.kind == "struct" and kind != "struct" and [it.name for it in self.type.fields()] == ["__value"]:
            return GdbValue(self.value["__value"]).viewed_as(kind)
        return super().viewed_as(kind)

    def address(self):
        return int(self.value.address)

    def moved_to(self, address, type=None):
        # A pointer to the type itself may be the guest's, too narrow for a host address.
        return GdbValue(gdb.Value(address).cast((type or self.value.type).array(1, 1).pointer()).dereference()[1])

    def type_argument_at(self, address):
        return self.moved_to(address, self.type.template_argument(0))

    def number(self):
        if self.value.is_optimized_out:
            raise Missing("optimized out")
        if self.kind == "float":
            return float(self.value)
        return int(self.value.format_string(raw=True)) if self.size > 8 else int(self.value)

    def is_null(self):
        return int(self.value) == 0

    def deref(self):
        return GdbValue(self.value.referenced_value())

    @property
    def target(self):
        target = self.type.target().strip_typedefs()
        if target.code == gdb.TYPE_CODE_FUNC:
            return "function"
        if target.code == gdb.TYPE_CODE_VOID or target.sizeof == 0:
            return "opaque"
        return "char" if target.name in ("char", "unsigned char") else "data"

    def string(self):
        return quoted_bytes(self.value.format_string(repeat_threshold=0))

    def function(self):
        match = re.search(r"0x\w+ <(.*)>", str(self.value))
        if not match:
            raise Missing(f"no name in {self.value}")
        return match[1]

    def length(self):
        if self.value.is_optimized_out and self.size == 0:
            raise Missing("optimized out, and its bounds too")
        low, high = self.type.range()
        return high - low + 1 if self.size else 0

    def element(self, index):
        return GdbValue(self.value[index])

    def members(self):
        fields = [field for field in self.type.fields() if hasattr(field, "bitpos")]
        return {
            field.name if field.name and not field.is_base_class else f"<{index}>": self.fetcher(field)
            for index, field in enumerate(fields)
        }

    def fetcher(self, field):
        return lambda: GdbValue(self.value[field])

    def variant(self):
        tag, *cases = self.type.fields()
        GdbValue(self.value[tag]).number()
        # For a value that is not in memory, GDB picks the variant only when it prints.
        printed = len(cases) > 1 and str(self.value).removeprefix(f"{self.type.name}::")
        active = self.type[re.match(r"\w+", printed)[0]] if printed else cases[0]
        return active.name, GdbValue(self.value[active])

    def formatted(self):
        printer = gdb.default_visualizer(self.value)
        if printer is None:
            return None
        if hasattr(printer, "children"):
            return [GdbValue(child) for _, (_, child) in zip(range(1000), printer.children())]
        return quoted_bytes(self.value.format_string(repeat_threshold=0))

    def printed(self, form):
        printer = gdb.default_visualizer(self.value)
        if printer is None:
            return None
        return self.formatted() if form == "text" or hasattr(printer, "children") else []


class GdbSession(Session):
    stop_column = None

    def __init__(self):
        super().__init__()
        self.breakpoints = {}
        self.hit = []
        self.is_placed = False
        for setting in SETTINGS:
            execute(f"set {setting}")
        gdb.events.stop.connect(self.on_stop)
        if self.job["everyStatement"]:
            # Addresses are final once a program has started, or once a JIT has registered its code.
            if gdb.convenience_variable("_redwarf_has_machine"):
                self.break_on_statements()
            elif self.has_source():
                execute("tbreak _start")
            gdb.events.new_objfile.connect(self.on_new_code)
        else:
            for line, stop in self.waiting.items():
                condition = f" if {stop['if']}" if "if" in stop else ""
                execute(f"break {stop.get('at', f'{self.source}:{line}')}{condition}")
                self.breakpoints[line] = [gdb.breakpoints()[-1]]

    def has_source(self):
        try:
            return bool(gdb.decode_line(f"{self.source}:1"))
        except gdb.error:
            return False

    def on_new_code(self, event):
        if not event.new_objfile.is_file:
            self.break_on_statements()

    def break_on_statements(self):
        """Optimized code has many rows for a line. Taking the first that runs tells which instruction this is."""
        for line in self.waiting:
            try:
                places = gdb.decode_line(f"{self.source}:{line}")[1]
            except gdb.error:
                continue
            rows = [row for place in places for row in place.symtab.linetable().line(line) or ()]
            past_prologue = {row.pc for row in rows if not is_function_entry(row.pc)}
            # Wasmtime's guest debugging registers the code twice, and runs the second copy.
            points = self.breakpoints.setdefault(line, [])
            self.is_placed = True
            points.extend(gdb.Breakpoint(place) for place in {f"*{pc}" for pc in past_prologue} - {p.location for p in points})

    def on_stop(self, event):
        self.hit = getattr(event, "breakpoints", [])

    def is_stopped(self):
        return gdb.selected_thread() is not None

    def resume(self):
        if self.job["everyStatement"] and not self.is_placed:
            self.break_on_statements()
        execute("continue")

    def take_stops(self):
        lines = [line for line in self.waiting if any(point in self.hit for point in self.breakpoints.get(line, []))]
        for line in lines:
            for point in self.breakpoints[line]:
                point.delete()
        return lines

    def stack(self):
        frame = gdb.newest_frame()
        for _ in range(200):
            yield frame
            frame = frame.older()
            if frame is None:
                return

    def is_source(self, symtab):
        return symtab is not None and symtab.filename.endswith(self.source)

    def program_frames(self):
        for frame in self.stack():
            if self.is_source(frame.find_sal().symtab):
                yield name_of(frame), frame
                if re.search(r"\bmain$", frame.name() or ""):
                    return

    def outermost_frame(self):
        return list(self.stack())[-1]

    def select(self, frame):
        self.selected = frame
        frame.select()

    def line_of(self, frame):
        return frame.find_sal().line

    def variables(self, frame):
        block = frame.block()
        while True:
            for symbol in block:
                if symbol.is_argument or symbol.is_variable:
                    yield symbol.name, 0 if symbol.is_argument else symbol.line
            if block.function:
                return
            block = block.superblock

    def globals(self, frame):
        symbols = [*frame.block().static_block, *frame.block().global_block]
        ours = (symbol for symbol in symbols if symbol.is_variable and self.is_source(symbol.symtab))
        return {symbol.name for symbol in ours if re.fullmatch(r"[\w:]+", symbol.name)}

    def variable(self, name):
        return GdbValue(self.selected.read_var(name))

    def evaluate(self, expression):
        return GdbValue(gdb.parse_and_eval(expression))

    global_variable = evaluate

    def printed(self, expression):
        return execute(f"print {expression}").split(" = ", 1)[1]

    def called(self, expression):
        return execute(f"with may-call-functions on -- print {expression}").split(" = ", 1)[1]

    def printed_dynamic(self, expression):
        return execute(f"with print object on -- print {expression}").split(" = ", 1)[1]

    def frame_text(self):
        return re.sub(r"^#\d+ +(0x\w+ in )?| at \S+$", "", execute("frame").splitlines()[0])

    def examine_bytes(self, expression):
        return execute(f"x/8xb {expression}")

    def assign(self, assignment):
        execute(f"set var {assignment}")

    def run_to_change(self, expression):
        execute(f"watch {expression}")
        watchpoint = gdb.breakpoints()[-1]
        try:
            self.resume()
            if watchpoint not in self.hit:
                raise Missing("the watchpoint did not stop the program")
        finally:
            if watchpoint.is_valid():
                watchpoint.delete()

    def finish(self):
        before, waiting = gdb.history_count(), [point for point in gdb.breakpoints() if point.enabled]
        for point in waiting:
            point.enabled = False
        said = execute("finish")
        for point in waiting:
            point.enabled = True
        return GdbValue(gdb.history(0)) if gdb.history_count() > before and "means nothing" not in said else None

    def has_result(self, frame):
        result = frame.function().type.target().strip_typedefs()
        return frame.type() == gdb.NORMAL_FRAME and result.code != gdb.TYPE_CODE_VOID and result.sizeof > 0


session = GdbSession()
