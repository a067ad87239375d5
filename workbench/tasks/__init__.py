"""One procedure for each kind of run."""
