from .decoder import HMMDecoder as HMMDecoder
from .order import Order as Order
from .order import phase_order as phase_order
from .scorer import RidgeScorer as RidgeScorer
from .settings import HMMSettings as HMMSettings
from .settings import RidgeSettings as RidgeSettings
from .smoothing import smooth as smooth
