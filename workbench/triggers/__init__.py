"""Whether a model picks a skill from among its rivals: a layer of its own, never mixed with output quality."""
