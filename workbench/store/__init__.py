"""What is kept on disk: run journals and skill versions."""
