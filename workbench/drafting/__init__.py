"""What users hold to set a study up and to check its judge, and what writes the study's files."""
