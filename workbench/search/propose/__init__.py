"""Asking a model for edits."""
