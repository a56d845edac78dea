"""A tenant's cloud accounts: the settings, what is shown of them, and the URLs that they imply."""

import re
from typing import Annotated, Any
from urllib.parse import urlsplit, urlunsplit

from msgspec import Meta, Struct

from backstay_core.errors import InvalidRequest
from backstay_core.ids import Secret

# These become part of a host's name or of a path.
_Place = Annotated[str, Meta(pattern=r"^[a-z][a-z0-9-]*$(?!\n)", max_length=40)]
_Project = Annotated[str, Meta(pattern=r"^[a-z0-9][a-z0-9.:-]*$(?!\n)", max_length=100)]
_KeyId = Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]+$(?!\n)", max_length=128)]

# This is where each protocol is served, under a project's location.
VERTEX_PATHS = {
    "gemini": "/publishers/google",
    "anthropic": "/publishers/anthropic",
    "openai_chat": "/endpoints/openapi",
}
_BEDROCK_HOST = re.compile(r"bedrock-runtime(?:-fips)?\.([a-z0-9-]+)\.(?:amazonaws\.com|api\.aws)")


class AwsPlace(Struct, frozen=True, forbid_unknown_fields=True):
    region: _Place


class AwsSettings(AwsPlace, frozen=True):
    """An IAM user's access key. Leave out both of its parts to keep the stored ones."""

    access_key_id: _KeyId | None = None
    secret_access_key: Secret | None = None


class GooglePlace(Struct, frozen=True, forbid_unknown_fields=True):
    project: _Project
    location: _Place


class GoogleSettings(GooglePlace, frozen=True):
    """A service account's key file, as an object or as text. If left out, the stored one stays."""

    service_account: dict[str, Any] | Annotated[str, Meta(max_length=32_768)] | None = None


class _Hidden(Struct, frozen=True):
    """A struct whose `repr` hides its fields, to keep them out of logs."""

    def __repr__(self) -> str:
        return f"{type(self).__name__}(...)"

    def __rich_repr__(self) -> list[tuple[str, Any]]:
        return []


class AwsKey(_Hidden, frozen=True):
    region: str
    access_key_id: str
    secret_access_key: str


class GoogleKey(_Hidden, frozen=True):
    """The parts of a service account's key file that signing in needs."""

    client_email: str
    private_key: str
    private_key_id: str | None
    token_uri: str


def bedrock_url(base_url: str | None, place: AwsPlace) -> str:
    """Return Bedrock's URL in the region, unless the tenant has given another."""
    if base_url is None:
        domain = "amazonaws.com.cn" if place.region.startswith("cn-") else "amazonaws.com"
        return f"https://bedrock-runtime.{place.region}.{domain}"
    host = _BEDROCK_HOST.fullmatch(urlsplit(base_url).hostname or "")
    if host and host[1] != place.region:
        raise InvalidRequest(
            f"`base_url` is in {host[1]}, but `aws.region` is {place.region}. Leave out `base_url`."
        )
    return base_url


def vertex_url(base_url: str | None, place: GooglePlace, protocol: str) -> str:
    """Return the URL of the protocol in a project. A `base_url` may give only its start."""
    url = urlsplit(base_url or f"https://{_vertex_host(place.location)}")
    path = url.path.rstrip("/")
    ending = f"/projects/{place.project}/locations/{place.location}{VERTEX_PATHS[protocol]}"
    if "/projects/" not in path:
        path += ending if re.search(r"/v1(beta1)?$", path) else f"/v1{ending}"
    elif not path.endswith(ending):
        raise InvalidRequest(
            f"`base_url` must end in {ending}, to match `google` and `protocol`. Leave it out."
        )
    return urlunsplit(url._replace(path=path))


def _vertex_host(location: str) -> str:
    if location == "global":
        return "aiplatform.googleapis.com"
    if location in ("us", "eu"):  # Each of these spans several regions.
        return f"aiplatform.{location}.rep.googleapis.com"
    return f"{location}-aiplatform.googleapis.com"
