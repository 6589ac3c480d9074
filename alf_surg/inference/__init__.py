"""From embeddings to timelines: offline, refined, live, and what to label next."""
