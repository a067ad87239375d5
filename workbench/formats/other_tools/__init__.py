"""The files of skill-creator, promptfoo and AutoEvaluation."""
