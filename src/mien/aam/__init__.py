"""Active appearance models. Every algorithm here is a reconstruction; see docs/aam.md."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
