from .api.fit import fit as fit
from .api.predict import predict as predict
from .api.recognize import recognize as recognize
from .api.score import score as score
from .core.errors import AlfSurgError as AlfSurgError
from .core.procedure import Procedure as Procedure
from .core.recording import Recording as Recording
from .core.timeline import Segment as Segment
from .core.timeline import Timeline as Timeline
from .embedding.embedder import Embedder as Embedder
from .labels.options import LabelOptions as LabelOptions
from .labels.read import read_labels as read_labels
from .models.alf_surg.configuration import AlfSurgConfig as AlfSurgConfig
from .models.alf_surg.modeling import AlfSurgForPhaseRecognition as AlfSurgForPhaseRecognition
from .video.frames import read_frames as read_frames

__version__: str
