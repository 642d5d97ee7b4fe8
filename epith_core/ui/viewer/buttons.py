"""Buttons beside the image that store something. The viewer puts their commands in its outbox, with what it shows.

A Streamlit button would take a way of its own to the server, on which it could overtake a stroke or be lost.
"""

from html import escape

import msgspec
import streamlit as st

from epith_core.workspace.review.commands import Command, OutlineCommand


def command_button(
    label: str, image_id: int, command: Command, *, chosen: bool | None = None, disabled: bool = False
) -> None:
    press = {"image_id": image_id, "action": "edit" if isinstance(command, OutlineCommand) else "record"}
    states = ("" if chosen is None else f' aria-pressed="{str(chosen).lower()}"') + " disabled" * disabled
    _button(label, press | {"command": command}, states)


def model_button(label: str, image_id: int, model_name: str | None) -> None:
    """Shows that model's prediction on this image alone. None stands for the workspace's model."""
    _button(label, {"image_id": image_id, "action": "model", "command": {"name": model_name}})


def _button(label: str, press: dict[str, object], states: str = "") -> None:
    sent = escape(msgspec.json.encode(press).decode())
    st.html(f'<button class="review-button" data-press="{sent}"{states}>{escape(label)}</button>', width="content")
