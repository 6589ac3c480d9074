"""The whole-operation model's weights and statistics, kept where they are saved with an adapter."""

import numpy as np
import torch
from torch import nn

from alf_surg.workflow.site import Site


class SiteMemory(nn.Module):
    """Keeps a `Site` as buffers."""

    def __init__(self, phases: int, dim: int) -> None:
        super().__init__()
        for name, shape in Site.shapes(phases, dim).items():
            self.register_buffer(name, torch.zeros(shape))

    def keep(self, site: Site) -> None:
        for name, value in site._asdict().items():
            self.get_buffer(name).copy_(torch.from_numpy(np.array(value)))

    def forward(self) -> Site:
        return Site(*(self.get_buffer(name).float().cpu().numpy() for name in Site._fields))
