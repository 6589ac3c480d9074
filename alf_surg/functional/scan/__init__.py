"""Mamba's selective scan: `selective` has the function, `cpu` and `gpu` its kernels."""
