"""Evaluate, propose, decide, confirm and stop."""
