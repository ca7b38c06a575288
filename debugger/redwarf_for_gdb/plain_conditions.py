"""Tells whether GDB's bytecode for a condition means what GDB itself would make of it.

Its compiler knows less than its evaluator. It takes a reference for its address, divides a pointer difference
without a sign, leaves a computed variable unextended, and fails an assertion on a virtual base. So a condition is
plain only if it keeps to integers, pointers and members, with the operators below.
"""

from __future__ import annotations

import enum
import re

import gdb

from .commands import quietly

TOKEN = re.compile(r"\w+|'[^\\']'|->|[=!<>]=|&&|\|\||<<|>>|\S")
LITERAL = re.compile(r"(0[xX][\da-fA-F]+|\d+)[uUlL]*|'[ -~]'")
KEYWORDS = ("true", "false", "nullptr")
FOR_POINTERS = ("==", "!=", "&&", "||")
BINARY = (*FOR_POINTERS, "<", "<=", ">", ">=", "+", "-", "*", "/", "%", "&", "|", "^")
SCALARS = (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR, gdb.TYPE_CODE_BOOL, gdb.TYPE_CODE_ENUM, gdb.TYPE_CODE_PTR)
# The bytecode always promotes as C does. In another language that gives the same only for such comparisons.
COMPARISON = r"\s*\w+\s*([=!<>]=|[<>])\s*\d+\s*"
COMPARISONS = re.compile(rf"{COMPARISON}((&&|\|\|){COMPARISON})*")
# In GDB's description of a location.
RANGE = re.compile(r"(?s)Range (0x\w+)-(0x\w+): (.*?)(?=Range 0x|\Z)")
COMPUTED = re.compile(r"stack_value|implicit|piece|the constant|synthetic")
IN_REGISTER = re.compile(r"variable in \$|DW_OP_regx?\d*\b")


class NotPlain(Exception):
    pass


def require(condition: object) -> None:
    if not condition:
        raise NotPlain


def static(kind: gdb.Type | None) -> gdb.Type:
    if kind is None or kind.dynamic:
        raise NotPlain
    return kind.strip_typedefs()


def member(kind: gdb.Type, name: str) -> gdb.Type:
    require(kind.code in (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION))
    fields = [field for field in kind.fields() if field.name == name and not field.is_base_class]
    # A static member has no position.
    require(fields and getattr(fields[0], "bitpos", None) is not None and not fields[0].bitsize)
    return static(fields[0].type)


def target(kind: gdb.Type) -> gdb.Type:
    require(kind.code in (gdb.TYPE_CODE_PTR, gdb.TYPE_CODE_ARRAY))
    return static(kind.target())


class Reader:
    """Each method that reads an operand tells whether it is a pointer."""

    def __init__(self, condition: str, block: gdb.Block) -> None:
        self.tokens: list[str] = ["", *reversed(TOKEN.findall(condition))]
        self.block = block
        self.symbols: list[gdb.Symbol] = []

    def take(self, *choices: str) -> str:
        return self.tokens.pop() if self.tokens[-1] in choices else ""

    def word(self) -> str:
        require(self.tokens[-1])
        return self.tokens.pop()

    def expression(self) -> bool:
        is_pointer, is_alone = self.operand(), True
        while operator := self.take(*BINARY):
            was_pointer, is_pointer, is_alone = is_pointer, self.operand(), False
            require(operator in FOR_POINTERS or not (was_pointer or is_pointer))
        return is_pointer and is_alone

    def operand(self) -> bool:
        if operator := self.take("!", "-", "~"):
            require(not self.operand() or operator == "!")
            return False
        if self.take("("):
            is_pointer = self.expression()
            require(self.take(")"))
            return is_pointer
        if LITERAL.fullmatch(self.tokens[-1]) or self.tokens[-1] in KEYWORDS:
            self.word()
            return False
        kind = target(self.path()) if self.take("*") else self.path()
        require(kind.code in SCALARS and kind.sizeof in (1, 2, 4, 8))
        return kind.code == gdb.TYPE_CODE_PTR

    def path(self) -> gdb.Type:
        kind = self.variable(self.word())
        while operator := self.take(".", "->", "["):
            if operator == "[":
                require(not self.expression() and self.take("]"))
                kind = target(kind)
            else:
                is_indirect = kind.code in (gdb.TYPE_CODE_PTR, gdb.TYPE_CODE_REF)
                kind = member(static(kind.target()) if is_indirect else kind, self.word())
        return kind

    def variable(self, name: str) -> gdb.Type:
        require(name.isidentifier())
        symbol, is_member = gdb.lookup_symbol(name, self.block)
        if is_member:
            return member(target(self.variable("this")), name)
        if symbol is None or not (symbol.is_variable or symbol.is_argument or symbol.is_constant):
            raise NotPlain
        self.symbols.append(symbol)
        return static(symbol.type)


def local_location(name: str, address: int) -> str | None:
    scope = quietly(f"info scope *{address}")
    found = re.search(rf"(?ms)^Symbol {name} is .*?(?=^Symbol |\Z)", scope)
    return found[0] if found else None


def global_location(symbol: gdb.Symbol) -> str:
    # The command looks the name up in the selected frame.
    seen = gdb.lookup_symbol(symbol.name)[0] if gdb.selected_thread() else symbol
    require(seen and (seen.symtab.filename, seen.line) == (symbol.symtab.filename, symbol.line))
    return quietly(f"info address {symbol.name}")


def is_stored(symbol: gdb.Symbol, address: int) -> bool:
    """Whether it lies whole in memory, or is a scalar in a register, or has no location at all."""
    location = local_location(symbol.name, address) or global_location(symbol)
    ranges = RANGE.findall(location)
    if ranges:
        location = "".join(text for low, high, text in ranges if int(low, 16) <= address < int(high, 16))
    is_scalar = static(symbol.type).code in SCALARS
    return not COMPUTED.search(location) and (is_scalar or not IN_REGISTER.search(location))


class Verdict(enum.Enum):
    PLAIN = enum.auto()
    # The bytecode may give another answer.
    COMPUTED = enum.auto()
    # GDB must not even compile it.
    OTHER = enum.auto()


def judge(condition: str, address: int) -> Verdict:
    try:
        block, symtab = gdb.block_for_pc(address), gdb.find_pc_line(address).symtab
        if block is None or symtab is None:
            return Verdict.OTHER
        is_c = gdb.parameter("language") in ("auto", "c", "c++") and "rustc" not in (symtab.producer or "")
        require(is_c or COMPARISONS.fullmatch(condition))
        reader = Reader(condition, block)
        reader.expression()
        require(reader.tokens == [""])
        return Verdict.PLAIN if all(is_stored(symbol, address) for symbol in reader.symbols) else Verdict.COMPUTED
    except (NotPlain, RuntimeError):
        return Verdict.OTHER
