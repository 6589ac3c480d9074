"""The parts that FPRL adds around an encoder to pre-train it, and the heads of its downstream tasks."""
