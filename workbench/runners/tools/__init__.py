"""The tools that a model may call: each kind, the set that a case gets, and how calls are passed."""
