"""`epith serve`."""

import click

from epith_core.paths import APP_ROOT


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), help="By default, 8501 or the next that is free.")
@click.option(
    "--address", default="127.0.0.1", show_default=True, help="Any other than loopback lets other computers sign in."
)
def serve(port: int | None, address: str) -> None:
    """Start the app, and print the link that signs you in."""
    from streamlit.web import cli

    options = ["--server.address", address, *(["--server.port", str(port)] if port else [])]
    cli.main(["run", str(APP_ROOT / "app.py"), *options], prog_name="streamlit")
