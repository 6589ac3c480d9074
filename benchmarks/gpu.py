"""Every test and benchmark that needs a GPU, in under five minutes and with no download.

python benchmarks/gpu.py
"""

import os
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
BENCHMARKS = ["mamba.py --batch 64", "fprl_speed.py", "speed/models.py --device cuda --frames 128"]


def start(*words: str | Path) -> subprocess.Popen:
    return subprocess.Popen([sys.executable, *words], cwd=ROOT, env=os.environ | {"HF_HUB_OFFLINE": "1"})


if __name__ == "__main__":
    began = time.monotonic()
    if start("-c", "import torch; print(torch.cuda.get_device_name(), torch.__version__)").wait():
        sys.exit("There is no CUDA GPU here, so every test would be skipped.")
    # The tests run side by side. The benchmarks each have the machine to themselves.
    tests = {str(file): start("-m", "pytest", "-q", file) for file in sorted(ROOT.glob("tests/*/test_gpu*.py"))}
    failed = [name for name, test in tests.items() if test.wait()]
    failed += [words for words in BENCHMARKS if start(*f"benchmarks/{words}".split()).wait()]
    print(f"That took {time.monotonic() - began:.0f} s.")
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
