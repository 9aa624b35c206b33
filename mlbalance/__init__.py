"""Balance multi-label data sets. The names in __init__.pyi are the whole public interface."""

import lazy_loader

from mlbalance import migrations

migrations.forward_old_modules()

# The command must be ready for Ctrl-C before it loads NumPy, so those names load on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
