"""The methods that the paper compares itself with, one a file, each after its authors' recipe."""
