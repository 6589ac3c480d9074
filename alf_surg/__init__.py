"""Few-shot surgical phase recognition. Names load on first use (see `__init__.pyi`), so importing costs nothing."""

import lazy_loader
import wrapt

__version__ = "0.2.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

# The pipeline's task becomes known when transformers' pipelines are imported, which takes seconds.
wrapt.register_post_import_hook("alf_surg.api.pipeline:register", "transformers.pipelines")
