import time


def wait_for(condition):
    """Returns the first true value that it gives."""
    deadline = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value
