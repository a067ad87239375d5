"""The nouns of the workbench: frozen values with no I/O."""
