"""A throw-away PostgreSQL server on loopback."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path


def find_programs():
    """The folder with initdb and pg_ctl, or None. Debian keeps them off the PATH."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


@contextmanager
def running_postgresql(programs):
    """Yields a function that creates an empty database and returns its URL."""
    import psycopg

    # PostgreSQL refuses to run as root, and pytest's own folder is closed to other users.
    user = "nobody" if os.name == "posix" and os.getuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="epith-postgresql-") as folder:

        def run(program, *arguments):
            command = [programs / program, "--pgdata", Path(folder, "data"), *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        password = secrets.token_hex()
        Path(folder, "password").write_text(password)
        if user:
            shutil.chown(folder, user)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        run(
            "initdb",
            "--username=epith",
            "--pwfile=password",
            "--auth=scram-sha-256",
            "--encoding=UTF8",
            "--locale=C.UTF-8",
            "--no-sync",
        )
        options = f"-h 127.0.0.1 -p {port} -c unix_socket_directories= -c fsync=off"
        run("pg_ctl", "start", "--log=log", "--options", options)
        server_url = f"postgresql://epith:{password}@127.0.0.1:{port}"

        def new_database():
            name = f"test_{secrets.token_hex(6)}"
            with psycopg.connect(f"{server_url}/postgres", autocommit=True) as connection:
                connection.execute(f"CREATE DATABASE {name} STRATEGY FILE_COPY")
            return f"{server_url}/{name}"

        try:
            yield new_database
        finally:
            run("pg_ctl", "stop", "--mode=immediate")
