"""The parts of a study: its skill, cases, trigger queries and settings."""
