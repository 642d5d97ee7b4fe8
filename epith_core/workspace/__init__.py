"""What a user does (import, predict, correct, approve, export, train), and jobs."""
