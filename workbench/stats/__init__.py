"""Intervals, lifts, the test for a fall, and the model of what edits do."""
