"""The nouns that every other folder shares. Nothing here needs torch."""
