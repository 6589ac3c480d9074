"""FPRL: pre-training an encoder on unlabelled video, and fine-tuning it. docs/fprl.md maps the paper to the code."""
