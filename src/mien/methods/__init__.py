"""Recognition methods: their contracts, the registry, and each method.

The package is also the function `mien.methods()`.
"""

import sys
from types import ModuleType

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


class _Callable(ModuleType):
    def __call__(self) -> dict[str, str]:
        """The name and the summary of every method."""
        from mien.methods.registry import summaries

        return summaries()


sys.modules[__name__].__class__ = _Callable
