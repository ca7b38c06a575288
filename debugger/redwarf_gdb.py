"""Shows in GDB what DWARF cannot say about a program that went through WebAssembly.

`redwarf debug` loads this file; in plain GDB, `source` it. It only reads memory, so it works on core files too.
"""

import os
import sys

import gdb
import gdb.xmethod

# The package's folder is no place for a cache.
wrote_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
sys.path.insert(0, os.path.dirname(os.path.abspath(__file__)))
import redwarf_compiled
from redwarf_for_gdb.commands import given_path

with redwarf_compiled.imports_from(sys.path[0], given_path("compiled")):
    from redwarf_for_gdb import (
        backtraces,
        framed_watchpoints,
        calls,
        exit_signal,
        glue,
        image_window,
        interrupts,
        late_conditions,
        methods,
        no_guest,
        orphaned_watchpoints,
        pointers,
        preview,
        printers,
        relay,
        relayed_conditions,
        reruns,
        returns,
        rust_conditions,
        source_text,
        traps,
    )

sys.path.pop(0)
sys.dont_write_bytecode = wrote_bytecode

if printers.find_printer not in gdb.pretty_printers:
    gdb.pretty_printers.append(printers.find_printer)
    gdb.xmethod.register_xmethod_matcher(None, methods.ContainerMethods("redwarf"), replace=True)
    printers.come_first()
    gdb.events.new_objfile.connect(printers.come_first)
    gdb.events.cont.connect(printers.forget)
    gdb.events.stop.connect(relay.locate_memory)
    gdb.events.stop.connect(traps.announce)
    gdb.events.new_objfile.connect(relay.EntryPoint.add_all)
    gdb.events.new_objfile.connect(source_text.forget)
    gdb.events.exited.connect(relay.EntryPoint.remove_all)
    pointers.Dynamic("dynamic")
    backtraces.install()
    image_window.install()
    preview.install()
    late_conditions.LateConditions()
    reruns.HeldBreakpoints()
    returns.Return()
    glue.Stepping()
    framed_watchpoints.Rewatch()
    calls.install()
    interrupts.install()
    no_guest.install()
    exit_signal.install()
    rust_conditions.install()
    relayed_conditions.install()
    orphaned_watchpoints.OrphanedWatchpoints()
