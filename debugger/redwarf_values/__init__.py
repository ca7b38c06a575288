"""What a guest's values mean, for any debugger. Each library's module registers its decoders."""

from . import libcxx, libcxx_iterators, libcxx_wrappers, rust, rust_wrappers, zig  # noqa: F401
