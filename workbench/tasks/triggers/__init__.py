"""Whether a model picks the skill at all."""
