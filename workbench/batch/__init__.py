"""Runs notebooks over a grid of studies, models, seeds and parameters, within one budget."""
