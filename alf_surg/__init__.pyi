from .core.errors import AlfSurgError as AlfSurgError
from .core.procedure import Procedure as Procedure
from .core.recording import Recording as Recording
from .core.timeline import Segment as Segment
from .core.timeline import Timeline as Timeline

__version__: str
