"""Whether a skill still does as well as it did, and whether its held-out cases are still fresh."""
