"""The OpenID Connect settings in secrets.toml. A mistake in them stops the server from starting."""

from typing import Any

import msgspec
import streamlit as st
from streamlit.errors import StreamlitSecretNotFoundError

from epith_core.errors import InputError

MIN_SECRET_LENGTH = 32


class ProviderSettings(msgspec.Struct, frozen=True):
    redirect_uri: str
    cookie_secret: str
    client_id: str
    client_secret: str
    server_metadata_url: str
    client_kwargs: dict[str, Any] = {}
    logout_params: dict[str, str] = {}


def provider_settings() -> ProviderSettings | None:
    """None where no provider is set up."""
    try:
        secrets = st.secrets.to_dict()
    except StreamlitSecretNotFoundError as error:
        if error.error_id == "no-secrets-found":
            return None
        raise InputError(f"secrets.toml could not be read. {error}") from error
    if "auth" not in secrets and "epith" not in secrets:
        return None
    try:
        section = msgspec.convert(secrets.get("auth", {}), dict[str, Any])
        settings = msgspec.convert(section | section.get("default", {}), ProviderSettings)
    except msgspec.ValidationError as error:
        raise InputError(f"[auth] in secrets.toml must hold the provider’s settings. {error}.") from error
    if len(settings.cookie_secret) < MIN_SECRET_LENGTH:
        raise InputError(f"cookie_secret in secrets.toml must have at least {MIN_SECRET_LENGTH} random characters.")
    if not _allowed_users():
        raise InputError(
            'secrets.toml must say who may sign in: under [epith], allowed_users = ["ADDRESS", "@DOMAIN"].'
        )
    redirect_uri = settings.redirect_uri.replace("{port}", str(st.get_option("server.port")))
    return msgspec.structs.replace(settings, redirect_uri=redirect_uri)


def is_allowed(email: str) -> bool:
    return "@" in email and not _allowed_users().isdisjoint({email, f"@{email.rpartition('@')[2]}"})


def _allowed_users() -> set[str]:
    """Addresses and @domains. Streamlit reloads its secrets when they change, so this needs no restart."""
    listed = st.secrets.get("epith", {}).get("allowed_users")
    return {str(entry).strip().lower() for entry in listed} if isinstance(listed, list) else set()
