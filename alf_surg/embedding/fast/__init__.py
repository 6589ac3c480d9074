"""Frozen, faster forms of the layers that backbones spend their time in."""
