"""Runs the `epith` command so that it cannot reach another host. Each attempt leaves a line in its output."""

import sys

REFUSED = "Refused a connection to"
COMMAND = [sys.executable, __file__]


def stay_on_loopback():
    def check(event, arguments):
        if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
            host = arguments[1][0]
        elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
            host = arguments[0]
        else:
            return
        if host not in ("127.0.0.1", b"127.0.0.1"):
            print(REFUSED, host, flush=True)
            raise OSError("Tests stay on loopback")

    sys.addaudithook(check)


if __name__ == "__main__":
    stay_on_loopback()
    from epith_core.cli import main

    main()
