"""The Hugging Face models: configuration, modeling and conversion."""
