"""How both debuggers' scripts ask `src/debug/preview.ts` for the program's symbols before it runs."""

import json

# How long a prompt waits before it prepares a large program's symbols for completion.
IDLE_SECONDS = 0.5


def ask(path: str, question: str) -> list[str]:
    """Gives the paths of the images, or with `names`, those of the functions and source files.

    `idle` asks for the images too, but shows no progress, as nobody waits.
    """
    import socket

    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(path)
        connection.sendall(question.encode())
        answer: list[str] = json.load(connection.makefile(encoding="utf8"))
        return answer
