"""CSV, TSV and Excel files, read into rows of text."""
