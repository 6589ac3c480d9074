"""An encoder from `alf-surg pretrain`, or a converted one, as a backbone."""

from jaxtyping import Float
from torch import Tensor, nn

from alf_surg.backbones.backbone import Backbone
from alf_surg.backbones.preprocessing import Preprocessing
from alf_surg.fprl.downstream.models import load_encoder
from alf_surg.fprl.encoders import MambaEncoder


class FprlImageTower(nn.Module):
    """Encodes each frame as a clip of its own, so that its embedding depends on no other frame."""

    def __init__(self, model: MambaEncoder) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixels: Float[Tensor, "batch 3 height width"]) -> Float[Tensor, "batch dim"]:
        return self.model(pixels[:, None]).pooler_output[:, 0]


class FprlBackbone(Backbone):
    @property
    def dim(self) -> int:
        return self.settings["hidden_size"]

    @property
    def preprocessing(self) -> Preprocessing:
        size = (self.settings["image_size"],) * 2
        return Preprocessing(size, size, interpolation="bilinear")

    def load_image_tower(self) -> nn.Module:
        return FprlImageTower(load_encoder(self.folder)).eval()
