"""Tells a request that failed because this machine is offline from one that the page got wrong."""

import re
from urllib.parse import urlsplit

_CONNECTIVITY_ERROR = re.compile(
    r"net::ERR_(?:NAME_NOT_RESOLVED|NAME_RESOLUTION_FAILED|INTERNET_DISCONNECTED|ADDRESS_UNREACHABLE|NETWORK_\w+"
    r"|(?:TUNNEL|PROXY)_\w+|CONNECTION_\w+|TIMED_OUT|CERT_AUTHORITY_INVALID)"
)
_LOCAL_HOST = re.compile(r"[^.]*|.*\.localhost|127\.[\d.]+|0\.0\.0\.0")


def get_unreachable_host(url: str, failure: str) -> str | None:
    """Return the host of `url` if it is a third party's and `failure` says that no connection was made.

    The app's own URLs are paths, so they have no host.
    """
    if not _CONNECTIVITY_ERROR.fullmatch(failure):
        return None
    host = urlsplit(url).hostname or ""
    return None if _LOCAL_HOST.fullmatch(host) else host
