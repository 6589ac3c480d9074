"""One function a command. Each reports through a progress callback and never prints."""
