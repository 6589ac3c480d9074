"""Proto-CLIP: a mix of the probabilities that image prototypes and text prototypes give."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, nll_loss, normalize

from alf_surg.evaluation.baselines.heads import Classifier, Examples, best_epoch, best_of, examples, frame_by_frame
from alf_surg.evaluation.task import Predictor, Task

SHARES = torch.linspace(0, 1, 11)
SHARPNESSES = torch.cat([torch.arange(1, 10) / 10, torch.arange(1, 21)])
EPISODES, CHECK_EVERY, QUERIES = 2000, 100, 16
CONTRAST_TEMPERATURE = 0.1


class ProtoClip(nn.Module):
    """Only a prototype's direction counts, so each phase's mean is trained in place of its support frames."""

    def __init__(self, support: Examples, texts: Tensor, *, adapted: bool) -> None:
        super().__init__()
        members, dim = support.members, texts.shape[1]
        self.images = nn.Parameter(members.T @ support.features / members.sum(0)[:, None])
        self.texts = nn.Parameter(texts.clone())
        narrow = nn.Linear(dim, dim // 4, bias=False), nn.LayerNorm(dim // 4)
        widen = nn.Linear(dim // 4, dim, bias=False), nn.LayerNorm(dim)
        self.adapt = nn.Sequential(*narrow, *widen) if adapted else nn.Identity()
        self.share, self.sharpness = torch.tensor(0.5), torch.tensor(12.0)
        """The authors' alpha and beta."""

    def mix(self, features: Tensor, share: Tensor, sharpness: Tensor) -> Tensor:
        queries = normalize(features.lerp(self.adapt(features), 0.2))
        # Between unit vectors, the squared distance is 2 - 2 cos.
        by_image, by_text = (
            (2 * sharpness * (queries @ normalize(prototypes).T)).softmax(-1)
            for prototypes in (self.images, self.texts)
        )
        return share * by_image + (1 - share) * by_text

    def forward(self, features: Tensor) -> Tensor:
        return self.mix(features, self.share, self.sharpness)

    @torch.no_grad()
    def tune(self, validation: Examples) -> Classifier:
        hits = validation.hits(self.mix(validation.features, SHARES[:, None, None, None], SHARPNESSES[:, None, None]))
        row, column = torch.unravel_index(hits.argmax(), hits.shape)
        self.share, self.sharpness = SHARES[row], SHARPNESSES[column]
        return self


def proto_clip(task: Task) -> Predictor:
    """The training-free variant or the trained one, whichever does better on the validation shots."""
    support, validation = examples(task)
    plain, trained = (ProtoClip(support, task.texts(), adapted=adapted) for adapted in (False, True))
    best_epoch(trained, _episodes(trained, support), validation)
    return frame_by_frame(best_of([plain.tune(validation), trained.tune(validation)], validation), task)


def _episodes(head: ProtoClip, support: Examples) -> Iterator[None]:
    optimizer = torch.optim.AdamW(head.parameters(), lr=1e-4, eps=1e-4, weight_decay=0.05, fused=True)
    phases = torch.arange(len(head.texts))
    for episode in range(1, EPISODES + 1):
        queries = torch.randperm(len(support.labels))[:QUERIES]
        alike = normalize(head.images) @ normalize(head.texts).T / CONTRAST_TEMPERATURE
        loss = nll_loss(head(support.features[queries]).log(), support.labels[queries])
        optimizer.zero_grad()
        (loss + cross_entropy(alike, phases) + cross_entropy(alike.T, phases)).backward()
        optimizer.step()
        if episode % CHECK_EVERY == 0:
            yield
