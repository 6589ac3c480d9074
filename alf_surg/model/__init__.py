"""The site adapter: one model from embedded frames to a timeline, whatever the method."""
