"""The array types of this folder, whose many small steps run faster in NumPy than in torch."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Indices = NDArray[np.int64]
Flags = NDArray[np.bool_]
