"""Coding agents that are signed in on this computer, and so need no key."""
