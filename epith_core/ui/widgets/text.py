"""Showing users' text as text: most Streamlit elements read Markdown."""

import re

import streamlit as st


def plain(text: object) -> str:
    """Markdown that displays just these characters."""
    escaped = re.sub(r"[!-/:-@\[-`{-~]", lambda match: "\\" + match[0], " ".join(str(text).splitlines()))
    # Emoji, icons, arrows and bare links are found after escapes are resolved; an empty directive parts the text.
    return re.sub(r"(\\[:@<-]|www)", r"\1:red[]", escaped)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def show_error(error: Exception | str) -> None:
    st.error(plain(error), icon=":material/error:")
