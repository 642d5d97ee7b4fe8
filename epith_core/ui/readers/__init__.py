"""Who is reading, how the readers work, and how well they agree."""
