"""Standard protocols, to compare against and to learn from. Each runs by name."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
