"""Makes Ctrl-C reach a running program in GDB 13, whatever GDB is doing.

Natively the program has the terminal, and GDB never gets the signal. Under the relay it does. GDB 13 runs Python for
each frame that it unwinds, and a press at that moment would abort a condition or a step. GDB 14 passes it on itself.
"""

import re
import signal

import gdb

from .relay import is_remote


def is_running() -> bool:
    thread = gdb.selected_thread()
    return thread is not None and thread.is_running()


def interrupt() -> None:
    if is_running():
        gdb.execute("interrupt")


def on_press(_number: int, _frame: object) -> None:
    if not is_running():
        raise KeyboardInterrupt
    gdb.post_event(interrupt)


def install() -> None:
    if not is_remote() or not re.search(r"\b13\.", gdb.VERSION):
        return
    import ctypes

    # Only Python's idea of the handler is to change. The process keeps GDB's, which calls on it.
    sigaction, action = ctypes.CDLL(None).sigaction, ctypes.create_string_buffer(512)
    sigaction(signal.SIGINT, None, action)
    signal.signal(signal.SIGINT, on_press)
    sigaction(signal.SIGINT, action, None)
