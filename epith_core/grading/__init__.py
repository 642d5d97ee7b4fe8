"""CIN grades, and the measurements and votes behind a suggested one."""
