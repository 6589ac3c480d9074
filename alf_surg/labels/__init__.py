"""Label files in and out. `formats` reads each into `rows.Sheet`s; `bind` ties those to recordings and phases."""
