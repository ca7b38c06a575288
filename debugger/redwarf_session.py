"""Asks `redwarf debug` what only the module and its engine know. `src/debug/calls/questions.ts` answers."""

from __future__ import annotations

import json
import re
from typing import Any

from redwarf_values.model import Unavailable

# These keep no pointer, so their strings need not come from the program's allocator. The last are containers' methods.
READS_ONLY = re.compile(
    r"str(n?(case)?cmp|n?len|r?chr|str|c?spn|pbrk|n?cpy|n?cat|n?dup|to[dfl]|toul?l?)|mem(cmp|cpy|chr|move)"
    r"|(f|s|sn)?printf|f?puts|ato[ifl]|getenv|at|count|contains"
)

# Of the session's socket. There is none in a plain debugger.
path: str | None = None


def ask(question: str, **details: Any) -> Any:
    import socket

    if path is None:
        raise Unavailable("that needs redwarf debug")
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(path)
        connection.sendall(json.dumps({"question": question, **details}).encode() + b"\n")
        reply = json.load(connection.makefile(encoding="utf8"))
    if "refusal" in reply:
        raise Unavailable(reply["refusal"])
    return reply["answer"]
