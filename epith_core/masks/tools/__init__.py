"""The drawing tools. Each turns a gesture, in mask pixels, into a patch."""
