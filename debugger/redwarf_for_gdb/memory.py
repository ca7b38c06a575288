"""Finds a guest's linear memory, and values in it."""

import functools
import struct

import gdb


@functools.lru_cache(maxsize=None)
def memory_symbol(objfile):
    """Only a guest has one."""
    return objfile and objfile.lookup_global_symbol("__wasm_memory")


def frames_to_try():
    yield gdb.selected_frame()
    frame = gdb.newest_frame()
    while frame:
        yield frame
        frame = frame.older()


class Memory:
    """One guest's memory. GDB reaches guest address 0 at `base`, which is itself 0 under the relay."""

    def __init__(self, objfile):
        self.objfile = objfile

    @functools.cached_property
    def base(self):
        for frame in frames_to_try():
            try:
                address = memory_symbol(self.objfile).value(frame).address
                if address is not None:
                    return int(address)
            except gdb.error:
                pass
        raise gdb.error("no guest frame tells where linear memory is")

    def locate(self, pointer):
        """Where GDB reaches what a pointer points at. A variable may already hold a host address."""
        address = int(pointer)
        return address if pointer.type.sizeof > 4 and address >= self.base else self.base + address

    def read(self, address, size):
        return bytes(gdb.selected_inferior().read_memory(address, size))

    def word(self, address):
        return struct.unpack("<I", self.read(address, 4))[0]


def pointer_to(address, target):
    """`target.pointer()` may be the guest's 4-byte type, but the guest has no pointer to this array."""
    return gdb.Value(address).cast(target.array(1, 1).pointer())


def value_at(address, target):
    return pointer_to(address, target).dereference()[1]


def address_of(value):
    """`value.address` has the same trouble, so go through a type that the guest has no pointer to."""
    return int(value.cast(value.type.array(1, 1)).address)
