from .api.finetune import finetune as finetune
from .api.fit import fit as fit
from .api.live import LiveRecognizer as LiveRecognizer
from .api.predict import predict as predict
from .api.pretrain import pretrain as pretrain
from .api.recognize import recognize as recognize
from .api.score import score as score
from .api.suggest import suggest as suggest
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
from .models.fprl.conversion import convert_checkpoint as convert_checkpoint
from .models.fprl.modeling import EndoMambaModel as EndoMambaModel
from .models.fprl.modeling import VideoMambaModel as VideoMambaModel
from .models.fprl.tasks import EndoMambaForDetection as EndoMambaForDetection
from .models.fprl.tasks import EndoMambaForPhaseRecognition as EndoMambaForPhaseRecognition
from .models.fprl.tasks import EndoMambaForSegmentation as EndoMambaForSegmentation
from .models.fprl.tasks import EndoMambaForVideoClassification as EndoMambaForVideoClassification
from .video.frames import read_frames as read_frames

__version__: str
