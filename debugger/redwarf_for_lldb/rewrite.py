"""Rewrites a C or C++ expression about a guest, so that LLDB's own evaluator gives the right answer.

Each operand that is a guest pointer becomes a host pointer, and stores go the other way. Operators stay where they
are, so their precedence plays no part here. LLDB tells the type of each operand.
"""

import re
from typing import Optional, Union

import lldb

from redwarf_values import methods
from redwarf_values.containers import Address
from redwarf_values.model import Value
from redwarf_values.names import CAPTURED_THIS, GUEST_ADDRESS, HOST_POINTER, STATIC_ADDRESS, TWIN_PREFIX

from . import containers, partial, stand_ins
from .call_syntax import Calls
from .call_text import FAIL
from .classes import ancestors
from .memory import Memory, Unavailable, is_guest_frame
from .pointers import declared_type, function_table, is_function_pointer, is_guest_pointer, target_type
from .tokens import ASSIGNMENTS, BINARY, NAME, Tokens, Unparsable
from .values import field_names, is_aggregate, is_indirect, persisted, plain, pointee, pointer_to

CASTS = ("static_cast", "reinterpret_cast", "const_cast")

spellings = []


def spelled(target, kind):
    """An operand of a pointer to this type, which may have no name that an expression can use."""
    for known_target, known, name in spellings:
        if known_target == target and known == kind:
            return name
    spellings.append((target, kind, pointer_to(target, "type", 0, kind).Persist().GetName()))
    return spellings[-1][2]


def evaluate(frame, text, run=False):
    options = lldb.SBExpressionOptions()
    options.SetAllowJIT(run)
    options.SetAutoApplyFixIts(False)
    options.SetSuppressPersistentResult(True)
    return frame.EvaluateExpression(text, options)


class Rewriter(Calls):
    """Its methods take and give the text of operands. With `base`, the result is valid at later stops too."""

    def __init__(self, frame, base=None):
        self.frame = frame
        self.target = frame.GetThread().GetProcess().GetTarget()
        self.in_guest = is_guest_frame(frame)
        self.lasting_base = base
        self.types = {}
        # The result has something in it that holds only at this stop.
        self.is_momentary = False

    @property
    def memory(self):
        return Memory(self.target, self.frame)

    @property
    def base(self):
        return self.lasting_base or f"{self.memory.base:#x}ul"

    @property
    def word(self):
        """The integer type that is as wide as a guest pointer."""
        return {4: "int", 8: "long"}[self.memory.address_size]

    def rewrite(self, text, as_address=False, as_number=False):
        """What is not understood stays as it is: a guest pointer is a structure, so its use is then an error."""
        self.tokens = Tokens(text)
        try:
            result = self.expression(())
            if self.tokens.peek():
                return text
        except Unparsable:
            return text
        kind = self.type_of(result)
        if as_address and self.in_guest and self.is_integer(kind):
            return self.from_integer(result)
        # A function pointer is printed by its formatter.
        if is_guest_pointer(kind) and (as_number or not is_function_pointer(kind)):
            return self.loaded(result)
        return text if Tokens(result).words == self.tokens.words else result

    # ---- Types

    def ask(self, query):
        if query not in self.types:
            value = evaluate(self.frame, query)
            self.types[query] = value.GetType().GetPointeeType() if value.GetError().Success() else lldb.SBType()
        return self.types[query]

    def type_of(self, text):
        """Invalid if the text is no operand."""
        return self.ask(f"(__typeof__(({text})) *)0").GetCanonicalType()

    def type_named(self, text):
        return self.ask(f"({{ using __type = {text.rstrip('& ')}; (__type *)0; }})").GetCanonicalType()

    def is_integer(self, kind):
        return bool(kind.GetTypeFlags() & (lldb.eTypeIsInteger | lldb.eTypeIsEnumeration)) and not kind.IsPointerType()

    def pointer_at(self, address, kind):
        """The condition keeps `typeof` out of the type's name."""
        name = spelled(self.target, kind)
        return f"(0 ? {name} : (__typeof__({name}))({address}))"

    def type_text(self, kind: lldb.SBType) -> str:
        return f"__typeof__(*{spelled(self.target, kind)})"

    def now(self, text: str) -> lldb.SBValue:
        return evaluate(self.frame, text, run=True)

    # ---- The two kinds of address

    def to_host(self, number):
        return f"({{ unsigned long __n = {number}; __n ? __n + {self.base} : 0; }})"

    def to_guest(self, pointer):
        """A host address outside linear memory is an error."""
        limit = f"{1 << min(8 * self.memory.address_size, 46):#x}"
        steps = f"unsigned long __h = (unsigned long)({pointer}), __g = __h - {self.base};"
        return f"({{ {steps} !__h ? 0 : __g < {limit} ? __g : {FAIL}; }})"

    def from_integer(self, number):
        """A small number is a guest address, as in the program's own log; a large one is as LLDB prints pointers."""
        widened = f"(unsigned)({number})" if self.type_of(number).GetByteSize() <= 4 else number
        return f"({{ unsigned long __n = {widened}; __n && __n < {self.base} ? __n + {self.base} : __n; }})"

    def loaded(self, text):
        """The operand as a value."""
        kind = self.type_of(text)
        if self.in_guest and (kind.IsFunctionType() or kind.IsPointerType() and kind.GetPointeeType().IsFunctionType()):
            return self.table_index(text)
        if not is_guest_pointer(kind):
            return text
        if is_function_pointer(kind):
            return f"({text}).{GUEST_ADDRESS}"
        return self.pointer_at(self.to_host(f"({text}).{GUEST_ADDRESS}"), target_type(kind))

    def followed(self, text):
        """A member that is a reference, or a static's stand-in, as what it refers to."""
        kind = self.type_of(text)
        if stand_ins.is_static(kind):
            number = f"*(unsigned {self.word} *)({text}).{STATIC_ADDRESS}"
            return self.followed(f"(*{self.pointer_at(self.to_host(number), stand_ins.declared_in(kind))})")
        is_reference = is_guest_pointer(kind) and declared_type(kind).IsReferenceType()
        return f"(*{self.loaded(text)})" if is_reference else text

    def storage(self, text):
        """A pointer variable is computed, so its address and its stores are those of its twin."""
        if text.lstrip("( ").startswith(partial.COPY[1:]):
            raise Unavailable("the optimizer has split this variable, so it has no address")
        name = re.fullmatch(rf"[( ]*(?:.*(?:\.|->))?({NAME})[) ]*", text)
        if not name or name[1][0] == "$" or not self.type_of(text).IsPointerType():
            return text
        twin = self.twin(name[1])
        if twin:
            return twin
        if self.in_guest:
            raise Unavailable(f"{name[1]} has no address here")
        return text

    def twin(self, name):
        local = self.frame.FindVariable(name)
        found = [local] if local else list(self.target.FindGlobalVariables(name, 2))
        own = self.frame.FindValue(name, lldb.eValueTypeVariableGlobal) or self.frame.FindValue(name, lldb.eValueTypeVariableStatic)
        variable = local or own or (found[0] if len(found) == 1 else None)
        if not variable:
            return None
        twin = f"{TWIN_PREFIX}{variable.GetName().split('::')[-1]}_{variable.GetDeclaration().GetLine()}"
        if local and self.frame.FindVariable(twin).GetNonSyntheticValue().GetLoadAddress() == lldb.LLDB_INVALID_ADDRESS:
            return None
        scopes = [name[: name.rfind(":") + 1], ""]
        return next((scope + twin for scope in scopes if is_guest_pointer(self.type_of(scope + twin))), None)

    def changed(self, text, change):
        """`change` makes an expression that changes the operand that it is given."""
        place = self.storage(text)
        kind = self.type_of(place)
        if not is_guest_pointer(kind):
            return change(place)
        if is_function_pointer(kind):
            return change(f"({place}).{GUEST_ADDRESS}")
        host = self.pointer_at(self.to_host(f"__cell.{GUEST_ADDRESS}"), target_type(kind))
        steps = f"auto &__cell = {place}; auto __p = {host}; auto __r = ({change('__p')});"
        return f"({{ {steps} __cell.{GUEST_ADDRESS} = {self.to_guest('__p')}; __r; }})"

    # ---- Classes and containers

    def through(self, pointer, steps, kind):
        """A pointer to the base that `ancestors` gives these steps for."""
        number, moves = self.word, []
        for step in steps:
            if step == (0,):
                raise Unavailable(f"the place of {kind.GetName()} is not known")
            offset = step if isinstance(step, int) else f"*({number} *)({self.base} + *(unsigned {number} *)__o - {step[0]})"
            moves.append(f"__o += {offset};")
        return self.pointer_at(f"({{ char *__o = (char *)({pointer}); if (__o) {{ {' '.join(moves)} }} __o; }})", kind)

    def upcast(self, pointer: str, target: lldb.SBType) -> str:
        """A pointer to a class, as one to that base of it. Any other pointer stays as it is."""
        source = self.type_of(pointer)
        for ancestor, steps in ancestors(pointee(source)) if source.IsPointerType() and is_aggregate(target) else []:
            if plain(ancestor).GetName() == plain(target).GetName():
                return self.through(pointer, steps, target)
        return pointer

    def in_virtual_base(self, pointer, name):
        for kind, steps in ancestors(self.type_of(f"*{pointer}")):
            if name in field_names(kind) and not all(isinstance(s, int) for s in steps):
                return f"{self.through(pointer, steps, kind)}->{name}"
        return None

    def static_member(self, kind, name):
        """LLDB looks for one among the symbols, where nothing in linear memory is. It finds it by its linkage name."""
        for owner in [kind, *(ancestor for ancestor, _ in ancestors(kind))] if is_aggregate(kind) else []:
            if name in field_names(owner):
                return None
            symbol = plain(owner).GetStaticFieldWithName(name).GetMangledName()
            if symbol:
                return symbol if self.type_of(symbol) else None
        return None

    def is_container(self, text: str) -> bool:
        kind = self.type_of(text)
        return bool(kind) and containers.is_decoded(kind, self.in_guest)

    def answer(self, text: str, method: str, *arguments: str) -> str:
        """The result of a container's method at this stop."""
        self.is_momentary = True
        pointer = evaluate(self.frame, f"&({text})", run=True)
        # For a variable in registers, that is the address of a copy which is already gone.
        is_in_memory = self.memory.holds(pointer.GetValueAsUnsigned())
        whole = pointer if is_in_memory else evaluate(self.frame, text, run=True)
        result = methods.call(containers.decoded(whole)[1], method, *map(self.constant, arguments))
        if isinstance(result, int):
            return str(result).lower() if isinstance(result, bool) else f"{result}ul"
        value = result.target if isinstance(result, Address) else result
        if value.source:
            return f"(({value.type.name}){value.integer()})" if value.type.is_integer else self.unplaced(value)
        pointer = self.pointer_at(f"{value.memory.host(value.address):#x}ul", value.type.native)
        return pointer if isinstance(result, Address) else self.followed(f"(*{pointer})")

    def unplaced(self, value: Value) -> str:
        copy = persisted(self.target, value.read(value.type.size), value.type.native)
        if not copy:
            raise Unavailable("the value is not in memory")
        return copy.GetName()

    def constant(self, text: str) -> Union[int, bytes]:
        if re.fullmatch(r'"[^"\\]*"', text):
            return text[1:-1].encode()
        value = evaluate(self.frame, text, run=True)
        if value.GetError().Fail() or not self.is_integer(value.GetType()):
            raise Unavailable("the argument must be an integer, or a string without escapes")
        return value.GetValueAsSigned()

    def row_pointer(self, text: str) -> Optional[str]:
        """A pointer to a container's first element that holds at later stops too, where a member has it."""
        pointer = self.is_container(text) and containers.pointer_in(self.type_of(text), self.memory)
        if not pointer:
            return None
        start = f"*(unsigned {self.word} *)((char *)&({text}) + {pointer.offset})"
        return self.pointer_at(self.to_host(start), pointer.type.native)

    def as_pointer(self, text):
        """What `*` and `->` work on. A container's operators are the guest's functions, so its contents serve."""
        if not self.is_container(text):
            return self.loaded(text)
        return self.row_pointer(text) or f"(&{self.answer(text, 'operator*')})"

    def dereferenced(self, text: str) -> str:
        if self.is_container(text) and not self.row_pointer(text):
            return self.answer(text, "operator*")
        if is_guest_pointer(kind := self.type_of(text)) and is_function_pointer(kind):
            return text
        return f"* {self.as_pointer(text)}"

    def subscripted(self, text: str, index: str) -> str:
        # LLDB would load the whole vector as if it were aligned to its size, which in V8's frames it is not.
        if re.fullmatch(NAME, text) and self.type_of(text).IsVectorType():
            return f"((__typeof__({text}[0]) *)&{text})[{index}]"
        if self.is_container(text) and not self.row_pointer(text):
            return self.answer(text, "operator[]", index)
        own = not self.is_container(text) and self.call_of_operator(text, "operator[]", [index])
        return own or f"{self.as_pointer(text)}[{index}]"

    def method_call(self, text: str, operator: str, name: str) -> Optional[str]:
        """None, with no word taken, unless this is a container's method."""
        tokens = self.tokens
        if tokens.peek() != "(":
            return None
        container = f"(*{self.as_pointer(text)})" if operator == "->" else text
        if not self.is_container(container) or name not in (*methods.WITHOUT_ARGUMENT, *methods.WITH_ARGUMENT):
            return None
        tokens.take()
        arguments = [] if tokens.peek() == ")" else [self.loaded(self.expression((")",)))]
        tokens.take([")"])
        return self.answer(container, name, *arguments)

    def member(self, text, operator, name):
        kind = self.type_of(text)
        if operator == "->" or is_guest_pointer(kind) and name != GUEST_ADDRESS:
            text, operator = self.as_pointer(text), "->"
        elif kind.IsPointerType():
            operator = "->"
        access = f"{text}{operator}{name}"
        static = self.static_member(self.type_of(f"*{text}" if operator == "->" else text), name)
        if not static and not self.type_of(access):
            access = self.in_virtual_base(text if operator == "->" else f"(&{text})", name) or access
        return self.followed(static or access)

    def find_member(self, pointer, name):
        """What a bare name means in a method of that object."""
        static = self.static_member(self.type_of(f"*{pointer}"), name)
        if static or not self.type_of(f"{pointer}->{name}"):
            return static or self.in_virtual_base(pointer, name)
        return name if pointer == "this" else f"{pointer}->{name}"

    def name(self, name):
        scope, _, last = name.rpartition("::")
        if scope:
            return self.followed(self.static_member(self.type_named(scope), last) or name)
        if not self.in_guest or not self.frame.FindVariable("this"):
            return self.followed(name)
        # In a lambda, the program's `this` is the one that it captured.
        captured = self.loaded(f"this->{CAPTURED_THIS}") if self.type_of(f"this->{CAPTURED_THIS}") else None
        if name == "this":
            return captured or name
        # A member hides a global of its name.
        owners = [] if self.frame.FindVariable(name) else filter(None, ["this", captured])
        return self.followed(next(filter(None, (self.find_member(owner, name) for owner in owners)), name))

    def table_index(self, name):
        function = evaluate(self.frame, f"+({name})").GetValueAsUnsigned()
        function = self.target.ResolveLoadAddress(function).GetFunction()
        symbols = function.GetMangledName(), function.GetName()
        indices = [index for index, symbol in function_table(self.memory).items() if symbol in symbols]
        if len(indices) != 1:
            raise Unavailable(f"{name} has no single place in the table, so no pointer to it exists")
        return f"{indices[0]}u"

    # ---- Casts

    def guest_spelling(self, text):
        if self.memory.address_size == 8 or re.search(r"\blong\s+(long|double)\b", text):
            return text
        return re.sub(r"\blong(\s+int)?\b", "int", text)

    def narrowed(self, kind):
        """The type as it lies in linear memory. A cast spells `T **` with 8-byte pointers."""
        if kind.IsArrayType() and is_indirect(kind.GetArrayElementType()):
            raise Unavailable("a cast to an array of pointers is not supported")
        if not kind.IsPointerType():
            return kind
        inner = spelled(self.target, self.narrowed(kind.GetPointeeType()))
        layout = f"struct __attribute__((packed)) {{ unsigned {self.word} {GUEST_ADDRESS}; __typeof__({inner}) {HOST_POINTER}[0]; }}"
        return self.ask(f"({{ {layout} *__p = 0; __p; }})")

    def cast(self, type_text, operand, apply):
        """`apply` writes the cast as the user did."""
        if not self.in_guest:
            return apply(type_text, self.loaded(operand))
        type_text, operand = self.guest_spelling(type_text), self.loaded(operand)
        kind, source = self.type_named(type_text), self.type_of(operand)
        if type_text.endswith("&"):
            return f"(*{self.cast(type_text.rstrip('& ') + ' *', f'(&{operand})', apply)})"
        is_address = source.IsPointerType() or source.IsArrayType()
        if is_guest_pointer(kind):
            target = target_type(kind)
        elif kind.IsPointerType():
            target = self.narrowed(kind.GetPointeeType())
        else:
            to_number = is_address and self.is_integer(kind) and kind.GetBasicType() != lldb.eBasicTypeBool
            return apply(type_text, self.to_guest(operand) if to_number else operand)
        if plain(target).IsFunctionType():
            raise Unavailable("a cast to a function pointer is not supported")
        if self.is_integer(source):
            return self.pointer_at(self.from_integer(operand), target)
        if (base := self.upcast(operand, target)) != operand:
            return base
        is_as_written = kind.IsPointerType() and not is_guest_pointer(target)
        return apply(type_text, operand) if is_as_written else self.pointer_at(operand, target)

    def size_of(self, text, kind):
        if self.in_guest and kind.IsPointerType():
            return f"{self.memory.address_size}ul"
        return f"sizeof({text})"

    # ---- Syntax

    def expression(self, closers):
        """Up to one of the `closers`. A lone operand is left as it is, so that it can still be assigned to."""
        tokens, parts = self.tokens, []
        while True:
            operand = self.unary()
            operator = tokens.peek()
            if operator in ASSIGNMENTS:
                tokens.take()
                right = self.loaded(self.expression((*closers, ",")))
                operand = self.changed(operand, lambda place: f"{place} {operator} {right}")
                operator = tokens.peek()
            if not operator or operator in closers:
                return operand if not parts else " ".join([*parts, self.loaded(operand)])
            tokens.take(BINARY)
            parts += [self.loaded(operand), operator]
            if operator == "?":
                parts += [self.loaded(self.expression((":",))), tokens.take([":"])]

    def bracketed_type(self):
        """The text of a type in brackets, which is then consumed."""
        text, length = self.tokens.bracketed()
        if not re.match(r"[A-Za-z_:]", text) or not self.type_named(text):
            return None
        self.tokens.skip(length)
        return text

    def unary(self):
        tokens = self.tokens
        word = tokens.peek()
        if word in ("++", "--"):
            tokens.take()
            return self.changed(self.unary(), lambda place: f"{word}{place}")
        if word == "*":
            tokens.take()
            return self.dereferenced(self.unary())
        if word in ("&", "+", "-", "!", "~"):
            tokens.take()
            operand = self.unary()
            return f"{word} " + (self.storage if word == "&" else self.loaded)(operand)
        if word == "sizeof":
            tokens.take()
            text = tokens.peek() == "(" and self.bracketed_type()
            if text and self.in_guest:
                return self.size_of(self.guest_spelling(text), self.type_named(text))
            operand = text or self.unary()
            return self.size_of(operand, self.type_of(operand))
        text = word == "(" and self.bracketed_type()
        if text:
            return self.cast(text, self.unary(), lambda kind, operand: f"({kind}){operand}")
        return self.postfix(self.primary())

    def primary(self):
        tokens = self.tokens
        if tokens.peek() in CASTS:
            word = tokens.take()
            text, length = tokens.bracketed()
            tokens.skip(length)
            return self.cast(text, self.primary(), lambda kind, operand: f"{word}<{kind}>({operand})")
        word = tokens.take()
        if word == "(":
            return f"({self.expression((')',))}{tokens.take([')'])}"
        if re.fullmatch(NAME, word) and partial.is_stand_in((variable := self.frame.FindVariable(word)).GetType()):
            self.is_momentary = True
            return word if len(tokens.words) == 1 else self.followed(partial.operand(variable, tokens))
        if re.fullmatch(NAME, word):
            return self.in_guest and tokens.peek() == "(" and self.call_of_name(word) or self.name(word)
        if re.match(r"""\w|\.\d|["']""", word):
            return word
        raise Unparsable

    def postfix(self, text):
        tokens = self.tokens
        while tokens.peek() in ("[", ".", "->", "++", "--", "("):
            if tokens.peek() == "(" and self.in_guest:
                text = self.call_of_value(text)
                continue
            word = tokens.take()
            if word == "[":
                text = self.subscripted(text, self.loaded(self.expression(("]",))))
                tokens.take(["]"])
            elif word in (".", "->"):
                name = tokens.take()
                called = self.method_call(text, word, name) or self.call_of_method(text, word, name)
                text = called or self.member(text, word, name)
            elif word != "(":
                text = self.changed(text, lambda place: f"{place}{word}")
            else:
                raise Unparsable
        return text
