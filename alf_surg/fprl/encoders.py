"""EndoMamba, the student, and VideoMamba, the teacher: one set of blocks in two arrangements."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor, nn
from transformers.utils import ModelOutput

from alf_surg.fprl.base import FprlPreTrainedModel, registered
from alf_surg.functional.patches import Pixels, Tokens, resize_grid, sinusoid
from alf_surg.models.fprl.configuration import EndoMambaConfig, MambaEncoderConfig, VideoMambaConfig, size_config
from alf_surg.nn.fprl import PatchEmbedding
from alf_surg.nn.mamba import BidirectionalMambaMixer, MambaBlock, MambaMixer, MixerState


class Stream(NamedTuple):
    """All that the student keeps of the frames it has seen. Its size does not grow."""

    frames: int
    layers: tuple[MixerState, ...]


@dataclass
class EncoderOutput(ModelOutput):
    last_hidden_state: Tokens | None = None
    """Patch tokens in reading order, without any class token."""
    pooler_output: Float[Tensor, "batch frames dim"] | None = None
    """Each frame's class token if it has one, else the mean of its patches."""
    hidden_states: tuple[Tokens, ...] | None = None
    """The student's patch tokens after each layer, on request."""
    stream: Stream | None = None


class MambaEncoder(FprlPreTrainedModel):
    """The parameters of both encoders, named as in the released files."""

    def __init__(self, config: MambaEncoderConfig, bidirectional_layers: int, cls_tokens: int) -> None:
        super().__init__(config)
        width, depth = config.hidden_size, config.num_hidden_layers
        self.cls_tokens = cls_tokens
        self.patch_embed = PatchEmbedding(config.patch_size, width)
        self.pos_embed = nn.Parameter(torch.empty(1, cls_tokens + config.grid**2, width))
        if cls_tokens:
            self.cls_token = nn.Parameter(torch.zeros(1, 1, width))
        self.layers = nn.ModuleList(
            MambaBlock(
                (BidirectionalMambaMixer if layer < bidirectional_layers else MambaMixer)(width, config.state_size),
                config.drop_path_rate * layer / max(1, depth - 1),
            )
            for layer in range(depth)
        )
        self.norm_f = nn.RMSNorm(width, eps=1e-5)
        for name, parameter in self.named_parameters():
            if name.endswith("out_proj.weight"):
                parameter.detach().div_(depth**0.5)
            elif name == "pos_embed" or (name.startswith("layers") and "_proj" in name and parameter.ndim == 2):
                nn.init.normal_(parameter, std=config.initializer_range)

    def positions(self, pixel_values: Pixels) -> Float[Tensor, "1 patches dim"]:
        rows, columns = (side // self.config.patch_size for side in pixel_values.shape[-2:])
        return resize_grid(self.pos_embed[:, self.cls_tokens :], rows, columns)

    def _with_cls_token(self, tokens: Tensor) -> Tensor:
        first = (self.cls_token + self.pos_embed[:, :1]).expand(*tokens.shape[:-2], -1, -1)
        return torch.cat([first, tokens], dim=-2)


@registered
class EndoMambaModel(MambaEncoder):
    """Looks both ways within each frame, then forwards through all frames' tokens. No frame sees a later one."""

    config: EndoMambaConfig

    def __init__(self, config: EndoMambaConfig) -> None:
        super().__init__(config, config.num_spatial_layers, int(config.use_cls_token))
        self.post_init()

    def forward(
        self, pixel_values: Pixels, stream: Stream | None = None, output_hidden_states: bool = False
    ) -> EncoderOutput:
        """Encode a clip or, given the `stream` of the last output, the frames that follow it."""
        tokens = self.place(self.patch_embed(pixel_values), pixel_values, stream.frames if stream else 0)
        return self.encode(tokens, stream, output_hidden_states)

    def place(self, patches: Tokens, pixel_values: Pixels, first_frame: int = 0) -> Tokens:
        """Add each patch's place and time."""
        times = sinusoid(first_frame, patches.shape[1], patches.shape[-1]).to(self.pos_embed)
        return patches + (self.positions(pixel_values) + times[:, None])

    def encode(self, tokens: Tokens, stream: Stream | None = None, output_hidden_states: bool = False) -> EncoderOutput:
        """Run the layers over placed tokens, which may be any equal number of each frame's."""
        tokens = self._with_cls_token(tokens) if self.cls_tokens else tokens
        batch, frames, _, dim = shape = tokens.shape
        seen, before = stream or Stream(0, (MixerState(),) * len(self.layers))
        after, hidden_states = [], []
        for number, (layer, state) in enumerate(zip(self.layers, before, strict=True)):
            sequences = batch * frames if number < self.config.num_spatial_layers else batch
            tokens, state = layer(tokens.reshape(sequences, -1, dim), state)
            after.append(state)
            if output_hidden_states:
                hidden_states.append(tokens.reshape(shape)[:, :, self.cls_tokens :])
        tokens = self.norm_f(tokens).reshape(shape)
        return EncoderOutput(
            last_hidden_state=tokens[:, :, self.cls_tokens :],
            pooler_output=tokens[:, :, 0] if self.cls_tokens else tokens.mean(2),
            hidden_states=tuple(hidden_states) or None,
            stream=Stream(seen + frames, tuple(after)),
        )


@registered
class VideoMambaModel(MambaEncoder):
    """Looks both ways through one class token and every frame's patches."""

    config: VideoMambaConfig

    def __init__(self, config: VideoMambaConfig) -> None:
        super().__init__(config, config.num_hidden_layers, cls_tokens=1)
        if config.num_frames:
            self.temporal_pos_embedding = nn.Parameter(torch.zeros(1, config.num_frames, config.hidden_size))
        self.post_init()

    def forward(self, pixel_values: Pixels) -> EncoderOutput:
        patches = self.patch_embed(pixel_values) + self.positions(pixel_values)
        if self.config.num_frames:
            patches = patches + self.temporal_pos_embedding[:, : patches.shape[1], None]
        tokens = self._with_cls_token(patches.flatten(1, 2))
        for layer in self.layers:
            tokens, _ = layer(tokens)
        encoded = self.norm_f(tokens)[:, 1:].reshape(patches.shape)
        return EncoderOutput(last_hidden_state=encoded, pooler_output=encoded.mean(2))


def new_student(size: str, seed: int) -> EndoMambaModel:
    """The random weights that a run of this seed starts from."""
    torch.manual_seed(seed)
    return EndoMambaModel(size_config(size))
