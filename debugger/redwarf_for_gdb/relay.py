"""The script's part in what the relay of `redwarf debug` does."""

import gdb
from redwarf_values.names import MEMORY

from .kinds import POINTER
from .memory import address_of, memory_symbol
from .pointers import History
from .shapes import Shown


def is_remote():
    return isinstance(gdb.selected_inferior().connection, gdb.RemoteTargetConnection)


def is_widened(value, kind):
    """GDB's own pointer types have 8 bytes, so under the relay `(int *)p` reads the 4 bytes after `p` as well."""
    if kind.code != POINTER or not is_remote() or int(value) >> 32 == 0:
        return False
    is_cast = kind.objfile is None or (value.address is not None and address_of(value) >> 32 == 0)
    return is_cast and gdb.selected_inferior().connection.send_packet(f"qredwarf.IsWidened:{int(value):x}") == b"OK"


def narrowed_printer(value):
    narrowed = gdb.Value(int(value) % 2**32).cast(value.type)
    return Shown(History.type_prefix(value) + narrowed.format_string(raw=True))


def locate_memory(_event=None):
    """Evaluating the address tells the relay where linear memory is, for expressions that read no variable."""
    try:
        frame = gdb.selected_frame()
        # Wasmtime's guest debugging registers the code twice, and only the running copy knows its frames.
        symtab = frame.find_sal().symtab
        symbol = memory_symbol(symtab and symtab.objfile) or gdb.lookup_global_symbol(MEMORY)
        return symbol is not None and symbol.value(frame).address is not None
    except gdb.error:
        return False


class EntryPoint(gdb.Breakpoint):
    """A condition may read a global before the first stop, so the relay has to learn of the memory earlier."""

    by_name = {}

    def stop(self):
        locate_memory()
        return False

    @classmethod
    def add_all(cls, event):
        objfile = event.new_objfile
        if not is_remote() or objfile.is_file or not memory_symbol(objfile) or not memory_symbol(objfile).needs_frame:
            return
        entries = gdb.convenience_variable("_redwarf_entries")
        for name in ("_start", "_initialize", "main", *(entries.string().split() if entries is not None else ())):
            if name not in cls.by_name and objfile.lookup_global_symbol(name):
                cls.by_name[name] = cls(function=name, qualified=True, internal=True)

    @classmethod
    def remove_all(cls, _event):
        """The next run would complain that the functions are gone."""
        while cls.by_name:
            cls.by_name.popitem()[1].delete()
