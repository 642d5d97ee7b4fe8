"""The web server's side of the app: its own routes, the guard in front of them, and starting up."""
