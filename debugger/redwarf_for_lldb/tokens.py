"""The words of a C or C++ expression."""

import re

NAME = r"(?:::)?[^\W\d][\w$]*(?:::[^\W\d][\w$]*)*|\$\w+"
ASSIGNMENTS = ("=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=")
BINARY = ("*", "/", "%", "+", "-", "<<", ">>", "<", ">", "<=", ">=", "==", "!=", "&", "^", "|", "&&", "||", "?", ",")
LITERAL = r"""(?:u8|[uUL])?(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|\.?\d(?:[eEpP][+-]|[\w.'])*"""
WORD = re.compile(rf"{LITERAL}|{NAME}|->|\+\+|--|&&|\|\||(?:<<|>>|[-+*/%&|^<>=!])=?|\S")
CLOSERS = {"(": ")", "<": ">"}


class Unparsable(Exception):
    pass


class Tokens:
    def __init__(self, text):
        self.words = WORD.findall(text)
        self.position = 0

    def peek(self):
        return self.words[self.position] if self.position < len(self.words) else ""

    def skip(self, count):
        self.position += count

    def take(self, allowed=None):
        word = self.peek()
        if not word or allowed and word not in allowed:
            raise Unparsable
        self.skip(1)
        return word

    def bracketed(self):
        """The text inside the brackets that start here, and how many words they take."""
        opener, depth = self.peek(), 0
        for end in range(self.position, len(self.words) if opener in CLOSERS else 0):
            word = self.words[end]
            depth += (word == opener) - (word.count(CLOSERS[opener]) if word in (")", ">", ">>") else 0)
            if depth <= 0:
                return " ".join([*self.words[self.position + 1 : end], word[:-1]]).strip(), end + 1 - self.position
        raise Unparsable
