"""The Teach tool: its strokes, their preview, and accepting it."""
