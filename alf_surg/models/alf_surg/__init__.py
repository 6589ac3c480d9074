"""The site adapter."""
