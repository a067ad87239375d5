"""The race of searches on a real model."""
