"""Finds the functions that a name or a method may mean, and picks among overloads."""

from __future__ import annotations

import re
from typing import Callable, NamedTuple

import lldb
from lldb import SBFrame, SBFunction, SBModule, SBType
from redwarf_values.names import RESULT

from .classes import ancestors
from .memory import Unavailable
from .pointers import is_function_pointer
from .values import declared_type, is_aggregate, is_guest_pointer, plain


class Candidate(NamedTuple):
    symbol: str
    parameters: list[SBType]
    is_variadic: bool
    # None where the module has no code for it.
    function: SBFunction | None
    # The class of `this`.
    owner: SBType | None = None


def as_declared(kind: SBType) -> SBType:
    """A function pointer stays the structure that holds its slot."""
    return declared_type(kind) if is_guest_pointer(kind) and not is_function_pointer(kind) else kind


def candidate(symbol: str, kind: SBType, function: SBFunction | None, owner: SBType | None = None) -> Candidate:
    parameters = [as_declared(parameter) for parameter in kind.GetFunctionArgumentTypes()]
    return Candidate(symbol, parameters, bool(re.search(r"\.\.\.\)[^()]*$", kind.GetName() or "")), function, owner)


def described_by(function: SBFunction, owner: SBType | None = None) -> Candidate:
    return candidate(function.GetMangledName() or function.GetName(), function.GetType(), function, owner)


def result_type(function: SBFunction, target: lldb.SBTarget) -> SBType:
    """The DWARF hides a result that LLDB would misread, and gives its type to a variable."""
    variable = function.GetBlock().GetVariables(target, False, True, True).GetFirstValueByName(RESULT)
    return variable.GetNonSyntheticValue().GetType() if variable else function.GetType().GetFunctionReturnType()


def has_this(function: SBFunction, target: lldb.SBTarget) -> bool:
    return bool(function.GetBlock().GetVariables(target, True, False, False).GetFirstValueByName("this"))


def functions_named(module: SBModule, name: str, how: int) -> list[SBFunction]:
    # A search also finds the functions into which one of that name is inlined.
    found = (context for context in module.FindFunctions(name, how) if not context.GetBlock().IsInlined())
    functions = {context.GetFunction().GetStartAddress().GetFileAddress(): context.GetFunction() for context in found}
    return [function for function in functions.values() if function]


def qualified_name(function: SBFunction) -> str:
    """Without template arguments, parameters, a result's type or Rust's hash."""
    name = (function.GetName() or "").replace("(anonymous namespace)::", "")
    while (shorter := re.sub(r"<[^<>]*>", "", name)) != name:
        name = shorter
    return re.sub(r"::h[0-9a-f]{16}$", "", name.split("(")[0]).split(" ")[-1].lstrip(":")


def free_functions(name: str, frame: SBFrame, module: SBModule) -> list[Candidate]:
    """As C++ looks a name up: in the innermost scope that has it. Another file's static comes last."""
    target = frame.GetThread().GetProcess().GetTarget()
    how = lldb.eFunctionNameTypeBase | lldb.eFunctionNameTypeMethod | lldb.eFunctionNameTypeFull
    found = [it for it in functions_named(module, name.split("::")[-1], how) if not has_this(it, target)]
    scope = [] if name.startswith("::") else qualified_name(frame.GetFunction()).split("::")[:-1]
    for depth in reversed(range(len(scope) + 1)):
        whole = "::".join([*scope[:depth], name.lstrip(":")])
        own = [it for it in found if qualified_name(it) == whole]
        nearest = sorted(own, key=lambda it: it.GetStartAddress().GetCompileUnit() != frame.GetCompileUnit())
        if own:
            return list({it.symbol: it for it in map(described_by, reversed(nearest))}.values())
    return []


def methods(kind: SBType, name: str, module: SBModule) -> list[Candidate]:
    """Those of the nearest class that has the name."""
    for owner in [kind, *(ancestor for ancestor, _ in ancestors(kind))] if is_aggregate(kind) else []:
        members = map(plain(owner).GetMemberFunctionAtIndex, range(plain(owner).GetNumberOfMemberFunctions()))
        found = []
        for member in (member for member in members if member.GetName() == name):
            symbol = (member.GetMangledName() or "").lstrip("\x01")
            is_static = member.GetKind() == lldb.eMemberFunctionKindStaticMethod
            # LLDB cannot tell from a guest's `this` which methods are `const`, and lists only one of two twins.
            twin = symbol.replace("_ZNK", "_ZN", 1) if symbol.startswith("_ZNK") else symbol.replace("_ZN", "_ZNK", 1)
            for own in (symbol, twin):
                function = next(iter(functions_named(module, own, lldb.eFunctionNameTypeFull)), None)
                if function or own == symbol:
                    found.append(candidate(own, member.GetType(), function, None if is_static else owner))
        if found:
            return found
    return []


def special_members(kind: SBType, prefix: str, module: SBModule) -> list[Candidate]:
    """Constructors, or with the prefix `~` destructors. Their declarations have no symbols."""
    whole = plain(kind).GetName()
    name = prefix + whole.split("<")[0].split("::")[-1]
    found = functions_named(module, name, lldb.eFunctionNameTypeMethod | lldb.eFunctionNameTypeBase)
    own = (it for it in found if (it.GetName() or "").replace(" >", ">").startswith(f"{whole}::".replace(" >", ">")))
    # One that deletes the object too has `D0` in its symbol (Itanium C++ ABI, 5.1.4.3).
    return [described_by(it, kind) for it in own if not (it.GetMangledName() or "").endswith("D0Ev")]


def choose(
    candidates: list[Candidate], arguments: list[str], is_constant: bool, rank: Callable[[list[Candidate]], int | None]
) -> Candidate:
    """`rank` has the compiler pick among those that take so many arguments, and gives the position."""
    if len(candidates) == 1:
        return candidates[0]
    count = len(arguments)
    fitting = [it for it in candidates if len(it.parameters) == count or it.is_variadic and len(it.parameters) < count]
    if not fitting:
        raise Unavailable(f"it does not take {count} argument{'s' * (count != 1)}")
    # Of two methods that differ only in `const`, the one that suits the object stays.
    ordered = sorted(fitting, key=lambda it: (it.function is not None, it.symbol.startswith("_ZNK") == is_constant))
    distinct = list({tuple(kind.GetName() for kind in it.parameters): it for it in ordered}.values())
    position = rank(distinct) if len(distinct) > 1 else 0
    if position is None:
        raise Unavailable("none of its overloads fits these arguments best")
    return distinct[position]
