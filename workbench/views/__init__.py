"""Plots, widgets and pages. They draw frames and compute nothing."""
