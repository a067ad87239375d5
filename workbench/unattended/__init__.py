"""Runs that nobody watches: their commits, and their schedule."""
