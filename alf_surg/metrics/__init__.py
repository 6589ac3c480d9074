"""Scores of a predicted timeline against a true one. Phases are indices; scores are percentages."""
