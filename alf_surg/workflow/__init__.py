"""The whole-operation model: frame scores, the order of phases, and decoders that join the two."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
