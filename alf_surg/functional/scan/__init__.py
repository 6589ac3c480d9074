"""Mamba's selective scan: one function, over a plain version and fused kernels for CPUs and GPUs."""
