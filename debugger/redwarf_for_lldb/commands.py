"""Puts the rewriter in front of `p`, `print`, `expr`, `e`, `call`, `parray` and `x`."""

import contextlib
import re
from typing import Callable

import lldb
from lldb.plugins.parsed_cmd import ParsedCommand

from .call_syntax import keeping_stack_pointer
from .flat import rewriter_for
from .memory import Unavailable, execute, guest_modules


def typed_arguments(debugger):
    """`p/x` works only for a command with options, whose arguments LLDB gives to a script without their quotes."""
    transcript = debugger.GetCommandInterpreter().GetTranscript()
    entry = transcript.GetItemAtIndex(transcript.GetSize() - 1)
    if not entry or not debugger.GetSetting("interpreter.save-transcript").GetBooleanValue():
        raise Unavailable("this command needs `settings set interpreter.save-transcript true`")
    arguments = entry.GetValueForKey("commandArguments")
    return re.sub(r"^.*?--(\s+|$)", "", arguments.GetStringValue(1 << 20), count=1)


class Rewriting(ParsedCommand):
    """A subclass has the `builtin` command that it ends in, and `split`s the arguments into options and expression."""

    as_address = False

    def setup_command_definition(self):
        parser = self.get_parser()
        parser.add_option("G", "gdb-format", "A format as in GDB.", None, "format", value_type=lldb.eArgTypeGDBFormat)
        parser.add_argument_set([parser.make_argument_element(lldb.eArgTypeExpression, "star")])

    def get_short_help(self):
        return f"Runs `{self.builtin}`, with the pointers of a WebAssembly guest made usable."

    def get_long_help(self):
        return f"See `help {self.builtin}`."

    def split(self, arguments):
        return "", arguments

    def join(self, options, expression):
        return f"{self.builtin} {options} -- {expression}"

    def __call__(self, debugger, _arguments, context, result):
        try:
            options, typed = self.split(typed_arguments(debugger))
        except Unavailable as reason:
            result.SetError(str(reason))
            return
        gdb_format = self.get_parser().format
        options = f"--gdb-format {gdb_format} {options}" if gdb_format else options
        run_rewritten(debugger, context, result, typed, lambda expression: self.join(options, expression), self.as_address)


# The built-in commands that are running with a rewritten expression.
rewritten_commands: list[str] = []


def run_rewritten(debugger, context, result, typed: str, command_for: Callable[[str], str], as_address: bool = False) -> None:
    target = context.GetTarget()
    rewriter = typed and context.GetFrame() and guest_modules(target) and rewriter_for(context.GetFrame())
    with keeping_stack_pointer(rewriter) if rewriter else contextlib.nullcontext():
        try:
            expression = rewriter.rewrite(typed, as_address) if rewriter else typed
        except Unavailable as reason:
            result.SetError(str(reason))
            return
        rewritten_commands.append(command_for(expression))
        inner = execute(debugger, rewritten_commands[-1], context)
        rewritten_commands.pop()
    if inner.GetOutput():
        result.PutCString(inner.GetOutput().rstrip("\n"))
    if not inner.Succeeded():
        result.SetError(inner.GetError().replace("error: ", "", 1) if expression == typed else gist(inner.GetError()))
    elif inner.GetError() and expression == typed:
        result.AppendWarning(inner.GetError().strip())


def gist(diagnostics):
    """The first complaint, without the rewritten text that it quotes."""
    if "xecution was interrupted" in diagnostics:
        return diagnostics.replace("error: ", "", 1)
    complaint = re.search(r"error: (?:error: )?(?:<user expression \d+>:\d+:\d+: )?(\S.*)", diagnostics)
    return complaint[1] if complaint else diagnostics


class Print(Rewriting):
    builtin = "dwim-print"


class Call(Rewriting):
    builtin = "expression"


class Expression(Call):
    @staticmethod
    def split(arguments):
        with_options = re.fullmatch(r"(-.*?\s|)--(?:\s+(.*))?", arguments, re.DOTALL)
        return (with_options[1], with_options[2] or "") if with_options else ("", arguments)


class Elements(Call):
    def split(self, arguments):
        count, _, pointer = arguments.partition(" ")
        return f"--element-count {count}", pointer


class Read(Rewriting):
    """Natively `x` takes a start and an end. A whole expression with no options needs no quotes here."""

    builtin = "memory read"
    as_address = True

    def split(self, arguments):
        options, rest = re.fullmatch(r"((?:(?:-[A-Za-z]\s*|--[\w-]+[\s=]+)[\w]+\s+)*)(.*)", arguments, re.DOTALL).groups()
        in_quotes = re.fullmatch(r"""(['"])([^'"]*)\1""", rest)
        return options, in_quotes[2] if in_quotes else rest

    def join(self, options, expression):
        is_rewritten = expression.startswith(("(", "*", "&")) or re.search(r"\s[-+]\s", expression)
        return f"{self.builtin} {options} " + (f"'{expression}'" if is_rewritten else expression)

    def get_repeat_command(self, _command):
        return self.builtin


ALIASES = {
    "Print": ("p", "print"),
    "Expression": ("expr", "e"),
    "Call": ("call",),
    "Elements": ("parray",),
    "Read": ("x",),
}


def install(debugger, module):
    debugger.HandleCommand("settings set interpreter.save-transcript true")
    for command, aliases in ALIASES.items():
        name = f"_redwarf-{command.lower()}"
        debugger.HandleCommand(f"command script add --overwrite --parsed --class {module}.{command} {name}")
        for alias in aliases:
            if debugger.GetCommandInterpreter().AliasExists(alias):
                debugger.HandleCommand(f"command unalias {alias}")
            debugger.HandleCommand(f"command alias {alias} {name} --")
