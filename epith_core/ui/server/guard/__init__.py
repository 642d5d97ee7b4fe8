"""Who may reach the app: the checks on other sites, and signing in."""
