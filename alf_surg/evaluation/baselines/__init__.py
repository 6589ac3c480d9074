"""The methods that the paper compares itself with, each after its authors' recipe."""
