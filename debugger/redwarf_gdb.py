"""Shows in GDB what DWARF cannot say about a program that went through WebAssembly.

`redwarf debug` loads this file; in plain GDB, `source` it. It only reads memory, so it works on core files too.
"""

import functools
import re
import struct

import gdb
import gdb.xmethod

STRUCT, POINTER = gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_PTR
REFERENCES = (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF)


# ---- Linear memory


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


def member(value, *names):
    """The first member with one of these names, however deep: libraries wrap their fields anew in each release."""
    queue = [value]
    for outer in queue:
        for field in outer.type.strip_typedefs().fields():
            if field.name in names:
                return outer[field]
            if hasattr(field, "bitpos") and field.type.strip_typedefs().code in (STRUCT, gdb.TYPE_CODE_UNION):
                queue.append(outer[field])
    raise gdb.error(f"{value.type} has no member {names[0]}")


# ---- Printers


class Text:
    def __init__(self, address, length, unit, encoding=None):
        self.address, self.length, self.unit, self.encoding = address, length, unit, encoding

    def to_string(self):
        if self.length == 0:
            return ""
        units = value_at(self.address, self.unit.array(self.length - 1))
        return units.lazy_string(self.encoding or "", self.length)

    def element(self, index):
        return elements(self.address, self.unit)(index)

    def display_hint(self):
        return "string"


class Sequence:
    def __init__(self, title, length, element):
        self.title, self.length, self.element = title, length, element

    def to_string(self):
        return self.title

    def children(self):
        return ((f"[{index}]", self.element(index)) for index in range(self.length))

    def display_hint(self):
        return "array"


class Shown:
    """A text or another value in the place of this one."""

    def __init__(self, shown):
        self.shown = shown

    def to_string(self):
        return self.shown


def elements(address, element_type):
    return lambda index: value_at(address + index * element_type.sizeof, element_type)


# ---- libc++ and Rust


def cxx_string(value, kind, memory):
    """Read as bytes, because a module often has only a declaration of the class."""
    complete = kind.sizeof > 1
    word = kind.sizeof // 3 if complete else 4
    unit = kind.template_argument(0) if complete else gdb.lookup_type(re.search(r"<(\w+)", kind.name)[1])
    start = address_of(value)
    raw = memory.read(start, 3 * word)
    first, size, last = (int.from_bytes(raw[at : at + word], "little") for at in range(0, len(raw), word))
    data_first = member(value, "__l").type.fields()[0].name == "__data_" if complete else "::__2::" in kind.name
    if raw[-1] & 0x80 if data_first else raw[0] & 1:
        return Text(memory.base + (first if data_first else last), size, unit)
    return Text(start, raw[-1], unit) if data_first else Text(start + unit.sizeof, raw[0] >> 1, unit)


def cxx_string_view(value, kind, memory):
    data, size = member(value, "__data_", "__data"), member(value, "__size_", "__size")
    return Text(memory.locate(data), int(size), kind.template_argument(0))


def cxx_vector(value, kind, memory):
    element_type = kind.template_argument(0)
    begin = value["__begin_"]
    start = memory.locate(begin)
    if element_type.strip_typedefs().code == gdb.TYPE_CODE_BOOL:
        length = int(value["__size_"])
        bit = lambda index: gdb.Value(memory.read(start + index // 8, 1)[0] >> index % 8 & 1).cast(element_type)
        return Sequence(f"std::vector<bool> of length {length}", length, bit)
    ends = value["__end_"], member(value, "__cap_", "__value_")
    length, capacity = ((int(end) - int(begin)) // element_type.sizeof for end in ends)
    if not 0 <= length <= capacity:
        return None
    return Sequence(f"std::vector of length {length}, capacity {capacity}", length, elements(start, element_type))


def rust_data(value):
    """`Unique` and `NonNull` each call what they wrap `pointer`."""
    while value.type.strip_typedefs().code != POINTER:
        value = member(value, "data_ptr", "pointer")
    return value


def rust_text(value, _kind, memory):
    data, length = rust_data(value), member(value, "length", "len")
    return Text(memory.locate(data), int(length), pointee_type(data.type), "utf-8")


def rust_slice(value, kind, memory):
    data, length = value["data_ptr"], int(value["length"])
    return Sequence(f"{kind.name}(size={length})", length, elements(memory.locate(data), pointee_type(data.type)))


def rust_vec(value, kind, memory):
    start, length = memory.locate(rust_data(value)), int(value["len"])
    return Sequence(f"Vec(size={length})", length, elements(start, kind.template_argument(0)))


CONTAINERS = [
    (r"std::__\w+::basic_string<.*>", cxx_string),
    (r"std::__\w+::basic_string_view<.*>", cxx_string_view),
    (r"std::__\w+::vector<.*>", cxx_vector),
    (r"&(mut )?str|alloc::boxed::Box<str\b.*>|alloc::string::String", rust_text),
    (r"&(mut )?\[.*\]|alloc::boxed::Box<\[.*>", rust_slice),
    (r"alloc::vec::Vec<.*>", rust_vec),
]


@functools.lru_cache(maxsize=None)
def container_printer(name):
    """A class inside a template, such as `vector<int>::guard<int>`, is not the template."""
    outer, nested = name, 1
    while nested:
        outer, nested = re.subn(r"<[^<>]*>", "", outer)
    for pattern, printer in CONTAINERS:
        if re.fullmatch(pattern, name) and (name[0] == "&" or outer == name.split("<")[0]):
            return printer
    return None


class ContainerMethod(gdb.xmethod.XMethodWorker):
    """GDB cannot call into the guest, so `v[2]` and `v.size()` are worked out from what the printer knows."""

    ANSWERS = {
        "size": lambda items: items.length,
        "length": lambda items: items.length,
        "empty": lambda items: items.length == 0,
        "front": lambda items: element_at(items, 0),
        "back": lambda items: element_at(items, items.length - 1),
        "at": lambda items, index: element_at(items, int(index)),
        "operator[]": lambda items, index: element_at(items, int(index)),
    }

    def __init__(self, name, kind):
        self.answer, self.kind = self.ANSWERS[name], kind

    def get_arg_types(self):
        return gdb.lookup_type("long") if self.answer.__code__.co_argcount > 1 else None

    def get_result_type(self, this, *args):
        return gdb.Value(self(this, *args)).type

    def __call__(self, this, *args):
        items = container_printer(self.kind.name)(this.dereference(), self.kind, Memory(self.kind.objfile))
        if not items:
            raise gdb.GdbError("the container has not been constructed")
        return self.answer(items, *args)


def element_at(items, index):
    if not 0 <= index < items.length:
        raise gdb.GdbError(f"index {index} is out of range: the length is {items.length}")
    return items.element(index)


class ContainerMethods(gdb.xmethod.XMethodMatcher):
    def match(self, kind, name):
        is_container = name in ContainerMethod.ANSWERS and container_printer(kind.name or "?")
        return ContainerMethod(name, kind) if is_container and memory_symbol(kind.objfile) else None


# ---- Rust's enums outside memory. GDB 13 takes the wrong variant's fields there, and may crash on them.


def is_loose_enum(value, kind):
    """In memory, GDB has already cut the type down to the tag and one variant."""
    fields = kind.fields()
    return len(fields) > 2 and fields[0].artificial and not fields[0].name and value.address is None


def variant_name(kind, tag):
    """Python cannot see which tag means what. Field access can, in a value with no gaps, and its error tells."""
    contents = (int(tag) % 256**tag.type.sizeof) << kind.fields()[0].bitpos
    gdb.set_convenience_variable("_redwarf_enum", gdb.Value(contents.to_bytes(kind.sizeof, "little"), kind))
    try:
        gdb.execute("with language rust -- output $_redwarf_enum.99999", to_string=True)
    except gdb.error as error:
        return re.search(r"variant .*::(\w+)(,| with|$)", str(error))[1]


class Variant:
    def __init__(self, name, value):
        self.name, self.value = name, value

    def to_string(self):
        shown = {field.name: self.value[field].format_string() for field in self.value.type.fields()}
        if "__0" in shown:
            return f"{self.name}({', '.join(shown.values())})"
        members = ", ".join(f"{field}: {text}" for field, text in shown.items())
        return f"{self.name}{{{members}}}" if shown else self.name


def enum_printer(value, kind):
    tag = value[kind.fields()[0]]
    # Any GDB would take a tag that is gone for 0.
    if tag.is_optimized_out:
        return Shown("<optimized out>")
    name = variant_name(kind, tag)
    return Variant(f"{kind.name}::{name}", value[kind[name]])


# ---- Pointers


def is_rebased_array(kind):
    """Without the relay, a pointer in memory leads to an array of one, which adds the memory's base to its address."""
    return kind.code == gdb.TYPE_CODE_ARRAY and kind.dynamic and kind.range() == (0, 0)


def pointee_type(pointer_type):
    target = pointer_type.strip_typedefs().target()
    plain = target.strip_typedefs()
    if is_rebased_array(plain):
        return plain.target()
    # A structure is copied without its name for the same purpose, under an alias that has it.
    if plain.code == STRUCT and plain.dynamic and not plain.name and has_vtable(plain):
        return gdb.lookup_type(re.sub(r"^((const|volatile) )+", "", target.name))
    return target


def demangled(symbol):
    if not re.fullmatch(r"_[ZR][\w$.]+", symbol):
        return symbol
    language = "rust" if re.search(r"^_R|17h[0-9a-f]{16}E$", symbol) else "c++"
    name = gdb.execute(f"demangle -l {language} {symbol}", to_string=True).splitlines()[-1]
    return re.sub(r"::h[0-9a-f]{16}$", "", name)


@functools.lru_cache(maxsize=None)
def function_names(objfile):
    """By table index. The enumeration is in the same unit as the memory."""
    unit = memory_symbol(objfile).symtab
    symbols = (symbol for block in (unit.static_block(), unit.global_block()) for symbol in block)
    table = next((symbol.type for symbol in symbols if symbol.name == "__wasm_table"), None)
    return {field.enumval: field.name.replace("wasm.", "", 1) for field in table.fields()} if table else {}


def c_string(address):
    """As GDB prints it after a pointer, with its limits and escapes. The architecture's types have 8-byte pointers."""
    host_unit = gdb.selected_inferior().architecture().integer_type(8, False)
    return gdb.Value(address).cast(host_unit.pointer()).format_string(raw=True, format="s").split(" ", 1)[1]


class History:
    """GDB puts a pointer's type before it when it stands alone, unless a printer takes it over."""

    seen = 0

    @classmethod
    def type_prefix(cls, value):
        """`print` and `finish` add their value to the history just before they show it."""
        is_new, cls.seen = gdb.history_count() > cls.seen, gdb.history_count()
        stands_alone = is_new and gdb.history(0).type == value.type and gdb.history(0) == value
        return f"({value.type}) " if stands_alone else ""


def pointer_printer(value, kind, memory):
    address = int(value)
    if address == 0:
        return None
    direct = kind.target().strip_typedefs()
    if direct.code == gdb.TYPE_CODE_FUNC:
        name = function_names(memory.objfile).get(address)
        return name and Shown(f"{History.type_prefix(value)}{address:#x} <{demangled(name)}>")
    target = pointee_type(kind).strip_typedefs()
    if is_rebased_array(direct) and target.name in ("char", "signed char", "unsigned char"):
        return Shown(f"{address:#x} {c_string(memory.locate(value))}")
    whole = gdb.parameter("print object") and dynamic_object(memory.locate(value), target, memory)
    return Shown(f"({whole.type} *) {address + address_of(whole) - memory.locate(value):#x}") if whole else None


def is_widened(value, kind):
    """GDB's own pointer types have 8 bytes, so under the relay `(int *)p` reads the 4 bytes after `p` as well."""
    connection = gdb.selected_inferior().connection
    if kind.code != POINTER or not isinstance(connection, gdb.RemoteTargetConnection) or int(value) >> 32 == 0:
        return False
    is_cast = kind.objfile is None or (value.address is not None and address_of(value) >> 32 == 0)
    return is_cast and connection.send_packet(f"qredwarf.IsWidened:{int(value):x}") == b"OK"


def narrowed_printer(value):
    narrowed = gdb.Value(int(value) % 2**32).cast(value.type)
    return Shown(History.type_prefix(value) + narrowed.format_string(raw=True))


# ---- C++ dynamic types. GDB looks for 8-byte virtual tables among the host's symbols.


def has_vtable(kind):
    return kind.code == STRUCT and any(
        (field.name or "").startswith("_vptr") or (field.is_base_class and has_vtable(field.type.strip_typedefs()))
        for field in kind.fields()
    )


def dynamic_object(address, kind, memory):
    """The whole object that this one is part of, if its class is another (Itanium C++ ABI, 2.5.2 and 2.9.5)."""
    if not has_vtable(kind):
        return None
    table = memory.base + memory.word(address)
    to_top, type_info = struct.unpack("<iI", memory.read(table - 8, 8))
    if not type_info:
        return None
    mangled = read_name(memory.base + memory.word(memory.base + type_info + 4), memory)
    whole = gdb.lookup_type(demangled(f"_ZTS{mangled}").replace("typeinfo name for ", "", 1))
    return None if whole.name == kind.name else value_at(address + to_top, whole)


def read_name(address, memory):
    name = b""
    while b"\0" not in name and len(name) < 4096:
        name += memory.read(address + len(name), 16 - (address + len(name)) % 16)
    return name.split(b"\0")[0].decode("latin-1")


class WholeObject:
    """GDB also offers us each base class of the object that we print, and those must stay what they are."""

    printing = False

    def __init__(self, whole):
        self.whole = whole

    def to_string(self):
        WholeObject.printing = True
        try:
            return f"({self.whole.type}) {self.whole.format_string(actual_objects=False)}"
        finally:
            WholeObject.printing = False


class Dynamic(gdb.Function):
    """$dynamic(OBJECT): the whole C++ object behind a guest's pointer, reference or object, with its dynamic type."""

    def invoke(self, value):
        if value.type.strip_typedefs().code in (POINTER, *REFERENCES):
            value = value.referenced_value()
        kind = value.type.strip_typedefs()
        return dynamic_object(address_of(value), kind, Memory(kind.objfile)) or value


# ---- Registration


def find_printer(value):
    kind = value.type.strip_typedefs().unqualified()
    memory = Memory(kind.objfile)
    try:
        if is_widened(value, kind):
            return narrowed_printer(value)
        if kind.code not in (STRUCT, POINTER) or not memory_symbol(kind.objfile):
            return None
        if kind.code == POINTER:
            return pointer_printer(value, kind, memory)
        if is_loose_enum(value, kind):
            return enum_printer(value, kind)
        printer = container_printer(kind.name or "?")
        if printer:
            return printer(value, kind, memory)
        if gdb.parameter("print object") and not WholeObject.printing and value.address:
            whole = dynamic_object(address_of(value), kind, memory)
            return WholeObject(whole) if whole else None
    except (gdb.error, RuntimeError, TypeError):
        # Not constructed yet, or optimized out: the plain fields say more than an error would.
        pass
    return None


def locate_memory(_event=None):
    """Evaluating the address tells the relay where linear memory is, for expressions that read no variable."""
    try:
        symbol = gdb.lookup_global_symbol("__wasm_memory")
        return symbol is not None and symbol.value(gdb.selected_frame()).address is not None
    except gdb.error:
        return False


gdb.pretty_printers.append(find_printer)
gdb.xmethod.register_xmethod_matcher(None, ContainerMethods("redwarf"), replace=True)
gdb.events.stop.connect(locate_memory)
Dynamic("dynamic")
