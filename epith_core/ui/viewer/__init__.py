"""The deep-zoom viewer: its component, its routes and, under `static`, its JavaScript."""
