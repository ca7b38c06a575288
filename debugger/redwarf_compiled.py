"""Spares GDB compiling our scripts at each start. The launcher keeps the code in its cache, which has checksums."""

from __future__ import annotations

import contextlib
import marshal
import os
import sys
from collections.abc import Iterator
from importlib.machinery import FileFinder, SourceFileLoader
from types import CodeType

PACKAGES = ("", "redwarf_for_gdb", "redwarf_values")


@contextlib.contextmanager
def imports_from(folder: str, kept: str | None) -> Iterator[None]:
    """`kept` is a file that may hold the code from an earlier session. If that has to change, `kept`.new appears."""
    codes: dict[tuple[str, bytes], CodeType] = {}
    version = sys.version.encode() + b"\0"
    if kept and os.path.exists(kept):
        with open(kept, "rb") as file:
            codes = marshal.loads(file.read()) if file.read(len(version)) == version else {}
    used = {}

    class Loader(SourceFileLoader):
        """It writes nothing: the package's folder is no place for a cache."""

        def get_code(self, _name: str | None) -> CodeType:
            key = self.path, self.get_data(self.path)
            used[key] = codes.get(key) or self.source_to_code(key[1], self.path)
            return used[key]

    for path in (os.path.normpath(os.path.join(folder, package)) for package in PACKAGES):
        sys.path_importer_cache[path] = FileFinder(path, (Loader, [".py"]))
    yield
    if kept and used.keys() - codes.keys():
        with contextlib.suppress(OSError):
            with open(f"{kept}.draft", "wb") as draft:
                draft.write(version + marshal.dumps(used))
            os.rename(draft.name, f"{kept}.new")
