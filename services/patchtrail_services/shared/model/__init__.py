"""The one tool loop that every model stage runs, and what it is told."""
