"""Sets a study up: its files, its criteria and cases, and a judge that agrees with the skill's owner."""
