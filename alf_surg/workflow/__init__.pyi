from .chain import Chain as Chain
from .decoders import forward_backward as forward_backward
from .online import Tracker as Tracker
from .order import Order as Order
from .order import phase_order as phase_order
from .site import Site as Site
from .smoothing import smooth as smooth
from .spread import fit_site as fit_site
