"""Pre-train FPRL on many GPUs or machines, which share the folder `--out`.

    accelerate launch examples/pretrain_fprl.py videos/ --out encoder --size small

It takes the options of `alf-surg pretrain`. Each process draws its own windows, and gradients are averaged in every
module. Run the same line again to resume.
"""

import sys

from alf_surg.cli.main import main

if __name__ == "__main__":
    sys.argv.insert(1, "pretrain")
    main()
