"""Loads shared libraries that hold operators."""

from os import PathLike

from c2bridge import _native


def InitOpsLibrary(name: str | PathLike[str], trigger_lazy: bool = True) -> None:
    """Register the library's operators. Raises RuntimeError if it cannot be loaded.

    `trigger_lazy` is accepted for Caffe2's callers; nothing here loads lazily.
    """
    _native.load_library(name)
