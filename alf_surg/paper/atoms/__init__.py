"""Atomic actions from a language model: the paper's surgical phase text anatomy."""
