"""What training reads: corpora as `datasets`, shots, episodes and clips."""
