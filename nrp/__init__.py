"""Which nurse-rostering instances are hard, for which algorithm, and why.

The public names are listed in `__init__.pyi`. Each is imported when first used, so that `import nrp`
loads no solver or statistics library.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
