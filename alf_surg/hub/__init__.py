"""Sharing adapters through the Hugging Face Hub: cards, pushing, pulling and listing."""
