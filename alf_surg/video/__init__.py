"""From files on disk to pictures at given times. Nothing here needs torch."""
