"""Label files in and out. Each format's file makes `rows.Sheet`s; `bind` ties them to recordings and phases."""
