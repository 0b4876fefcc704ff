"""Training Haar cascades: reconstructions, after Viola and Jones (2001) and Li and Zhang (2004)."""

import lazy_loader

STAGES = 17  # It is defined here so that the command line can read it without loading NumPy.

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
