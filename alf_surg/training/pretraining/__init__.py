"""Pre-training FPRL on unlabelled video."""
