"""Shows in LLDB what DWARF cannot say about a program that went through WebAssembly.

`redwarf debug` loads this file; in plain LLDB 19 or later, `command script import` it. Only under `redwarf debug` does it
call the program, so it works on core files too.
"""

import sys

import lldb

# The package's folder is no place for a cache.
wrote_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
from redwarf_for_lldb import call_commands, calls, classes, commands, conditions, containers, flat, glue, memory, numbers, partial, pointers, results, returns, stand_ins, traps

sys.dont_write_bytecode = wrote_bytecode

# LLDB would keep a match by the type's name, which a host's type, or any unnamed one, may share.
ALWAYS = lldb.eTypeOptionCascade | lldb.eTypeOptionNonCacheable
DIRECT = lldb.eTypeOptionSkipPointers | lldb.eTypeOptionSkipReferences

# Each is a recognizer, its options, and what it picks. Later ones win.
PROVIDERS = [
    ("pointers.is_named_after_pointer", DIRECT, "pointers.Renamed"),
    ("classes.is_closure", 0, "classes.Closure"),
    ("classes.needs_help", 0, "classes.Object"),
    ("containers.has_elements", 0, "containers.Elements"),
    ("numbers.is_quad", lldb.eTypeOptionSkipPointers, "numbers.Quad"),
    ("partial.is_stand_in", DIRECT, "partial.Members"),
    ("stand_ins.is_static", DIRECT, "stand_ins.Static"),
    ("pointers.leads_to_guest_pointer", DIRECT, "pointers.Indirect"),
    ("pointers.is_guest_pointer", DIRECT, "pointers.Pointer"),
]
SUMMARIES = [
    ("flat.is_plain_function_pointer", 0, "flat.summary"),
    ("partial.is_stand_in", DIRECT, "partial.summary"),
    ("stand_ins.is_static", DIRECT, "stand_ins.summary"),
    ("containers.is_container", lldb.eTypeOptionHideValue, "containers.summary"),
    ("containers.is_string", lldb.eTypeOptionHideValue | lldb.eTypeOptionHideChildren, "containers.summary"),
    ("pointers.is_guest_pointer", DIRECT | lldb.eTypeOptionHideChildren, "pointers.summary"),
]
# Only the default category stays ahead of those that are enabled later, such as Rust's, which would misread these.
AHEAD_OF_OTHERS = ("containers.", "partial.", "stand_ins.", "pointers.is_guest_pointer", "pointers.leads_to_guest_pointer")


class StopHook:
    def __init__(self, _target, _arguments, _):
        self.guard = calls.Guard()

    def handle_stop(self, context, stream):
        traps.announce(context.GetThread(), stream)
        results.finishing.on_stop(context.GetThread())
        self.guard.update(context.GetTarget())
        if not glue.stepping.should_stop(context.GetThread(), stream):
            return False
        return conditions.should_stop(context.GetThread())


def __lldb_init_module(debugger, _):
    category = debugger.CreateCategory("redwarf")
    for formatters, add, create in [
        (PROVIDERS, lldb.SBTypeCategory.AddTypeSynthetic, lldb.SBTypeSynthetic.CreateWithClassName),
        (SUMMARIES, lldb.SBTypeCategory.AddTypeSummary, lldb.SBTypeSummary.CreateWithFunctionName),
    ]:
        for recognizer, options, code in formatters:
            types = lldb.SBTypeNameSpecifier(f"{__name__}.{recognizer}", lldb.eFormatterMatchCallback)
            owner = debugger.GetDefaultCategory() if recognizer.startswith(AHEAD_OF_OTHERS) else category
            add(owner, types, create(f"{__name__}.{code}", ALWAYS | options))
    category.SetEnabled(True)
    commands.install(debugger, f"{__name__}.commands")
    results.install(debugger, f"{__name__}.results")
    returns.install(debugger)
    stand_ins.install(debugger)
    call_commands.install(debugger)
    # Before there is a target, the hook goes to all later ones.
    context, hook = lldb.SBExecutionContext(debugger.GetSelectedTarget()), f"{__name__}.StopHook"
    if hook not in (memory.execute(debugger, "target stop-hook list", context).GetOutput() or ""):
        memory.execute(debugger, f"target stop-hook add -P {hook}", context)
