"""The sizes past which input is refused, all well above what labs bring."""

MAX_PIXELS = 100_000_000_000
MAX_FILE_BYTES = 50 * 1024**3
MAX_VERTICES = 20_000_000
MAX_NESTING = 64
