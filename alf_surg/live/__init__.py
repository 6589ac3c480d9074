"""Following an operation as it happens: where the pictures come from, what is shown, and what is kept."""
