"""Whether ALF-Surg's trained scores add anything to the whole-operation model's own.

ALF_SURG_DATA=... python benchmarks/mixing.py
"""

import numpy as np
from operations import FPS, PROCEDURE, benchmark_runs
from workflow import EMBEDDER, embedded, true_phases

from alf_surg import fit
from alf_surg.inference.chunks import chunk_logits
from alf_surg.metrics.frames import macro_f1
from alf_surg.workflow.offline import Observed, decode

SHARES = (0, 0.25, 0.5, 1)


def main() -> None:
    print("F1 with ALF-Surg's share at", *SHARES)
    for shots in (1, 4):
        rows = []
        for run in benchmark_runs(shots):
            model = fit(run.support, run.labels, procedure=PROCEDURE, backbone=EMBEDDER, fps=FPS, estimate=False)
            site, frames, truth = model.workflow(), embedded(run.tests[0]), true_phases(run, run.tests[0])
            own, logits = site.score(frames.vectors.numpy()), chunk_logits(model, frames).numpy()
            logits -= logits.mean(1, keepdims=True)
            theirs = (logits - logits.mean(0)) / logits.std(0) * own.std(0) + own.mean(0)
            mixes = (Observed((1 - share) * own + share * theirs, ~frames.blank, 1 / FPS) for share in SHARES)
            rows.append([macro_f1(truth, decode(mix, site).beliefs.argmax(1)) for mix in mixes])
        print(f"{shots} shots:", *np.mean(rows, 0).round(1), flush=True)


if __name__ == "__main__":
    main()
