"""Ward on a user's own data and model: `scan` and `repair`."""
