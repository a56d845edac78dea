"""Who is calling: a tenant with a secret key, or one of its users with a token."""

from datetime import datetime

from msgspec import Struct

from backstay_tenancy import keys
from backstay_tenancy.database import Database
from backstay_tenancy.errors import Forbidden, Unauthenticated
from backstay_tenancy.vault import Vault

_ISSUER = "backstay"
_SIGNING = "user tokens"


class Caller(Struct, frozen=True):
    tenant_id: str
    key_id: str  # the secret key itself, or the one that made the token
    user: str | None


class Token(Struct, frozen=True):
    token: str
    expires_at: datetime


def issue_token(vault: Vault, key_id: str, user: str, expires_at: datetime) -> Token:
    """The token names the key that made it, and works only while that key does."""
    import jwt

    claims = {"iss": _ISSUER, "key": key_id, "sub": user, "exp": expires_at}
    return Token(jwt.encode(claims, vault.derive(_SIGNING), "HS256"), expires_at)


async def authenticate(database: Database, vault: Vault, credential: str) -> Caller:
    if credential.startswith(keys.PREFIX):
        digest, key_id, user = keys.digest(credential), None, None
    else:
        digest, (key_id, user) = None, _read_token(vault, credential)
    found = await database.call("SELECT * FROM find_key($1, $2)", digest, key_id)
    if not found:
        raise Unauthenticated("The secret key is unknown or was deleted. Use a current one.")
    (key,) = found
    if key["suspended"]:
        raise Forbidden("This tenant is suspended. Ask the operator to resume it.")
    return Caller(key["tenant_id"], key["id"], user)


def _read_token(vault: Vault, token: str) -> tuple[str, str]:
    import jwt

    try:
        claims = jwt.decode(token, vault.derive(_SIGNING), ["HS256"], issuer=_ISSUER)
    except jwt.ExpiredSignatureError:
        raise Unauthenticated("The user's token has expired. Ask for a new one.") from None
    except jwt.InvalidTokenError:
        raise Unauthenticated(
            "The credential is neither a secret key (bsk_...) nor a user's token."
        ) from None
    return claims["key"], claims["sub"]
