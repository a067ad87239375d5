"""Ways to score an output: code checks, the judge and Python functions."""
