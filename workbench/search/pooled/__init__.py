"""The default strategy, which tests many edits in the same calls."""
