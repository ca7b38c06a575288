"""Shows in LLDB what DWARF cannot say about a program that went through WebAssembly.

`redwarf debug` loads this file; in plain LLDB 19 or later, `command script import` it. It never calls the program, so
it works on core files too.
"""

import sys

# The package's folder is no place for a cache.
wrote_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
from redwarf_for_lldb import classes, commands, conditions, containers, numbers, pointers

sys.dont_write_bytecode = wrote_bytecode

# Later ones win. Each is a recognizer, its flags, and a provider of children or a summary.
FORMATTERS = [
    ("pointers.is_named_after_pointer", "--skip-pointers --skip-references", "synthetic", "pointers.Renamed"),
    ("classes.needs_help", "", "synthetic", "classes.Object"),
    ("classes.captures_this", "", "synthetic", "classes.Closure"),
    ("containers.is_container", "", "synthetic", "containers.Elements"),
    ("containers.is_text", "--no-value", "summary", "containers.summary"),
    ("containers.is_collection", "--expand --no-value", "summary", "containers.summary"),
    ("numbers.is_quad", "--skip-pointers", "synthetic", "numbers.Quad"),
    ("pointers.leads_to_guest_pointer", "--skip-pointers --skip-references", "synthetic", "pointers.Indirect"),
    ("pointers.is_guest_pointer", "--skip-pointers --skip-references", "synthetic", "pointers.Pointer"),
    ("pointers.is_guest_pointer", "--skip-pointers --skip-references", "summary", "pointers.summary"),
]


def __lldb_init_module(debugger, _):
    run = debugger.HandleCommand
    for recognizer, flags, kind, code in FORMATTERS:
        option = "--python-class" if kind == "synthetic" else "--python-function"
        run(f"type {kind} add -w redwarf {flags} {option} {__name__}.{code} --recognizer-function {__name__}.{recognizer}")
    run("type category enable redwarf")
    commands.install(debugger, f"{__name__}.commands")
    conditions.install(debugger, f"{__name__}.conditions")
