"""Reads library containers through their members, as a user without a formatter does. Their layout depends on the
size of a pointer, so only their contents are compared. A reader returns (is text, length, element function)."""

import re


def find(value, name):
    """The member of this name, in the value or as near as possible inside it."""
    queue = [value]
    for outer in queue:
        members = outer.members()
        if name in members:
            return members[name]()
        queue.extend(inner for inner in (fetch() for fetch in members.values()) if inner.kind == "struct")
    raise LookupError(f"no member {name}")


def pointee(value, name):
    return find(value, name).viewed_as("pointer").deref()


def elements_from(first):
    return lambda index: first().moved_to(first().address() + index * first().size)


def cxx_string(value):
    short = find(value, "__s")
    if not find(short, "__is_long_").number():
        return True, find(short, "__size_").number(), find(short, "__data_").element
    long = find(value, "__l")
    return True, find(long, "__size_").number(), elements_from(lambda: pointee(long, "__data_"))


def cxx_vector(value):
    if find(value, "__begin_").viewed_as("pointer").is_null():
        return False, 0, None
    first = pointee(value, "__begin_")
    return False, (pointee(value, "__end_").address() - first.address()) // first.size, elements_from(lambda: first)


def rust_slice(value):
    elements = elements_from(lambda: pointee(value, "data_ptr"))
    return value.type_name.endswith("str"), find(value, "length").number(), elements


def rust_vec(value):
    def first():
        return value.type_argument_at(pointee(find(value, "pointer"), "pointer").address())

    return False, find(value, "len").number(), elements_from(first)


def rust_string(value):
    return (True, *rust_vec(find(value, "vec"))[1:])


READERS = [
    (r"std::(__\d::)?(basic_string<char,.*>|string)$", cxx_string),
    (r"std::(__\d::)?vector<.*>$", cxx_vector),
    (r"&(mut )?(str|\[.*\])$", rust_slice),
    (r"alloc::vec::Vec<.*>$", rust_vec),
    (r"alloc::string::String$", rust_string),
]


def container_reader(type_name):
    return next((read for pattern, read in READERS if re.match(pattern, type_name)), None)


STD, RUST = r"std::(__\d::)?", r"(alloc|std|core)::(\w+::)+"
# What only a printer reads, by what its children are. Of a wrapper, the first is compared.
PRINTED = [
    (STD + r"(basic_string_view<char,.*>|string_view)$", "text"),
    (STD + r"(multi)?map<.*>$|" + RUST + r"BTreeMap<.*>$", "map"),
    (STD + r"unordered_map<.*>$|" + RUST + r"HashMap<.*>$", "unordered map"),
    (STD + r"unordered_set<.*>$|" + RUST + r"HashSet<.*>$", "unordered set"),
    (STD + r"((multi)?set|(forward_)?list|deque|queue|span|tuple)<.*>$|" + RUST + r"(BTreeSet|VecDeque)<.*>$", "sequence"),
    (STD + r"(optional|variant|unique_ptr|shared_ptr)<.*>$|" + RUST + r"Cell<.*>$", "wrapper"),
    (RUST + r"(Rc|Arc|RefCell)<.*>$", "sequence"),
]


def printed_form(type_name):
    return next((form for pattern, form in PRINTED if re.match(pattern, type_name)), None)
