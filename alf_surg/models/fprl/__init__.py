"""FPRL: its two encoders, its pre-training objective and its downstream models."""
