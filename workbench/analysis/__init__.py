"""Runs as frames, and the patterns in their failures."""
