"""Image and text encoders behind one protocol. `load.load_backbone` is the way in."""
