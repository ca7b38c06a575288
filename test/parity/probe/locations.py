"""Evaluates Wasm DWARF locations on a snapshot of the Wasm machine."""

import operator

from walk import Missing

BINARY = {
    "and": operator.and_,
    "div": lambda a, b: int(a / b),
    "eq": operator.eq,
    "ge": operator.ge,
    "gt": operator.gt,
    "le": operator.le,
    "lt": operator.lt,
    "minus": operator.sub,
    "mod": operator.mod,
    "ne": operator.ne,
    "shra": operator.rshift,
    "mul": operator.mul,
    "or": operator.or_,
    "plus": operator.add,
    "shl": lambda a, b: a << b if 0 <= b < 128 else 0,
    "shr": lambda a, b: a >> b if b >= 0 else 0,
    "xor": operator.xor,
}


def little_endian(number, size):
    return list((number % 256**size).to_bytes(size, "little"))


class Place:
    """Bytes at `start` in `store`: linear memory, or a list in which None is a byte with no location."""

    def __init__(self, store, start=0):
        self.store, self.start = store, start

    def plus(self, offset):
        return Place(self.store, self.start + offset)

    def read(self, size):
        data = self.store[self.start : self.start + size]
        if len(data) < size or None in list(data):
            raise Missing("not located")
        return bytes(data)

    def unsigned(self, size):
        return int.from_bytes(self.read(size), "little")


class Frame:
    """A Wasm frame. `slots` are its locals, the globals and its operand stack."""

    def __init__(self, state, memory):
        self.address, self.slots, self.memory = state["address"], state["slots"], memory
        self.function = None

    def slot(self, kind, index):
        slots = self.slots[1 if kind == 3 else kind]
        if kind == 3 and index == 0xFFFFFFFF:
            return 0
        if index >= len(slots):
            raise Missing("the slot does not exist here")
        return int.from_bytes(bytes.fromhex(slots[index]), "little")

    def step(self, name, operands, stack):
        if name == "WASM_location":
            stack.append(self.slot(*operands))
        elif name == "fbreg":
            stack.append(self.run(self.function.expression_at("frame_base", self.address))[0] + operands[0])
        elif name.startswith("lit"):
            stack.append(int(name[3:]))
        elif name == "addr" or name.startswith("const"):
            stack.append(operands[0])
        elif name == "plus_uconst":
            stack[-1] += operands[0]
        elif name in ("deref", "deref_size"):
            stack[-1] = Place(self.memory, stack[-1] % 2**32).unsigned(operands[0] if operands else 4)
        elif name == "dup":
            stack.append(stack[-1])
        elif name in ("not", "neg"):
            stack[-1] = -stack[-1] - (name == "not")
        elif name == "implicit_value":
            stack.append(int.from_bytes(bytes(operands[1:]), "little"))
        elif name in BINARY:
            stack[-2:] = [BINARY[name](*stack[-2:])]
        elif name != "stack_value":
            raise SystemExit(f"the judge cannot evaluate DW_OP_{name}")

    def run(self, text, stack=()):
        """The result of an expression with no pieces, and whether it is a value and not an address."""
        stack = list(stack)
        for operation in text.split(", "):
            name, *operands = operation.removeprefix("DW_OP_").split()
            self.step(name, [int(operand, 0) for operand in operands], stack)
        return stack[-1], name in ("stack_value", "implicit_value")

    def whole_place(self, text, size):
        result, is_value = self.run(text)
        return Place(little_endian(result, size)) if is_value else Place(self.memory, result % 2**32)

    def place(self, text, size):
        if "DW_OP_piece" not in text:
            return self.whole_place(text, size)
        data, operations = [], []
        for operation in text.split(", "):
            if not operation.startswith("DW_OP_piece"):
                operations.append(operation)
                continue
            length = int(operation.split()[1], 0)
            try:
                data += self.whole_place(", ".join(operations), length).read(length) if operations else [None] * length
            except Missing:
                data += [None] * length
            operations = []
        return Place(data)
