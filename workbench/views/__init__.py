"""Results and frames in; words, plots and HTML out."""
