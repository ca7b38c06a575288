"""One unit's entries, from the text that llvm-dwarfdump prints."""

import re


class Entry:
    def __init__(self, tag, parent, entries):
        self.tag, self.parent, self.entries = tag, parent, entries
        self.own, self.children = {}, []

    def get(self, name):
        """An attribute's text, here or in the entry that this one completes."""
        if name in self.own:
            return self.own[name]
        origin = self.origin()
        return origin.get(name) if origin else None

    def origin(self):
        link = self.own.get("abstract_origin") or self.own.get("specification")
        return link and self.entries[int(link.split()[0], 16)]

    def number(self, name):
        text = self.get(name)
        return None if text is None else int(text, 0)

    def reference(self, name):
        text = self.get(name)
        return text and self.entries[int(text.split()[0], 16)]

    @property
    def name(self):
        return (self.get("name") or "").strip('"')

    @property
    def qualified_name(self):
        if self.origin():
            return self.origin().qualified_name
        scope = self.parent.qualified_name if self.parent.tag != "compile_unit" else ""
        return "::".join(part for part in (scope, self.name) if part)

    def children_tagged(self, *tags):
        return [child for child in self.children if child.tag in tags]

    def covers(self, address):
        pairs = re.findall(r"\[(0x\w+), (0x\w+)\)", self.own.get("ranges", ""))
        if self.own.get("low_pc", "").startswith("0x") and "high_pc" in self.own:
            pairs.append((self.own["low_pc"], self.own["high_pc"]))
        return any(int(low, 16) <= address < int(high, 16) for low, high in pairs)

    def expression_at(self, name, address):
        text = self.own.get(name, "")
        if text.startswith("DW_OP"):
            return text
        listed = re.findall(r"\[(0x\w+), (0x\w+)\): (.*)", text)
        return next((operations for low, high, operations in listed if int(low, 16) <= address < int(high, 16)), None)


def read_entries(text):
    """Every entry, by its offset."""
    entries, path = {}, []
    for offset, indent, tag, body in re.findall(r"^(0x\w+): ( *)DW_TAG_(\w+)(.*?)\n\n", text + "\n", re.M | re.S):
        del path[len(indent) // 2 :]
        entry = entries[int(offset, 16)] = Entry(tag, path[-1] if path else None, entries)
        for attribute in re.split(r"\n +DW_AT_", body)[1:]:
            name, value = attribute.split("\t", 1)
            entry.own[name] = value.strip()[1:-1]
        if path:
            path[-1].children.append(entry)
        path.append(entry)
    return entries
