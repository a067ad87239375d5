"""A simulated model whose true score is known for any skill text, and races on it."""
