"""Finding the user that a request in another's protocol names."""

from collections.abc import Mapping

from backstay_api.requests import ApiRequest
from backstay_protocols.common.errors import for_field, invalid

USER_HEADER = "Backstay-User"


def user_of(request: ApiRequest, fields: Mapping[str, str | None]) -> str:
    """Return the user that the header or the body names, or else the token's or "default".

    `fields` maps the body's fields that can name a user to their values, and the first one that is
    set counts. With a user's token they are ignored, since apps often put a hash in them.
    """
    header = request.headers.get(USER_HEADER)
    try:
        # Litestar decodes a header as Latin-1, and we want it as UTF-8.
        names = {USER_HEADER: header and header.encode("latin-1").decode()}
    except UnicodeError:
        detail = f"The header is not UTF-8. Name this user in `{[*fields][-1]}`."
        raise invalid(USER_HEADER, detail) from None
    if request.auth.user is None:
        names |= fields
    for field, name in names.items():
        if name is not None:
            with for_field(field):
                return request.user_named(name)
    return request.auth.user or "default"
