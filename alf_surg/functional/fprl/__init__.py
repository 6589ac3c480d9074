"""The equations of FPRL's pre-training."""
