"""Sets `$_exitsignal` on the portable engines, whose machine has no system by which GDB could number a signal."""

from typing import Any

import gdb


def on_exit(event: gdb.ExitedEvent) -> None:
    connection: Any = event.inferior.connection
    number = connection.send_packet("qredwarf.ExitSignal") if connection and not hasattr(event, "exit_code") else None
    if number:
        gdb.set_convenience_variable("_exitsignal", int(number))


def install() -> None:
    if gdb.convenience_variable("_redwarf_has_machine") is not None:
        gdb.events.exited.connect(on_exit)
