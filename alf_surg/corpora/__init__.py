"""Public corpora and a site's own folder, read where they lie: layouts, official splits and repeatable shots."""
