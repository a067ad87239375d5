"""The user's own files: paths kept inside a folder, and Python functions read or loaded."""
