"""Stand-in models and studies for the tests."""
