"""Logs of real conversations, read into the domain."""
