"""Pages that act: the editor, the dashboard, the review and the watch page."""
