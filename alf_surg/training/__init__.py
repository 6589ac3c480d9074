"""One Accelerate loop, and what it trains."""
