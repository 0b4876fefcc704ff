"""Face recognition on your own machine that says "unknown" for strangers."""

import lazy_loader

# The names in __init__.pyi load on first use, so that `mien --help` needs no large library.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
