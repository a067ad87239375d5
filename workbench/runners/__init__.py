"""Ways to run a skill on a case."""
