"""What a guest's values mean, for any debugger. Each library's module registers its decoders."""

from . import libcxx, rust  # noqa: F401
