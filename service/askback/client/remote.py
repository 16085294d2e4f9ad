"""A team server. The standard library's client is used because it starts in a fraction of the time of any other."""

from http.client import HTTPException
from urllib.error import HTTPError, URLError
from urllib.parse import urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from askback.errors import Invalid, Unauthenticated, Unavailable

TIMEOUT_SECONDS = 60


class _NoRedirects(HTTPRedirectHandler):
    """urllib would carry the token along to wherever it is sent."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


class Remote:
    def __init__(self, url: str, token: str) -> None:
        self._url = url.strip().rstrip("/")
        self._token = token.strip()
        if not self._url.startswith(("http://", "https://")):
            raise Invalid("ASKBACK_URL must start with http:// or https://.")
        if not self._token or not self._token.isascii() or not self._token.isprintable():
            raise Unauthenticated("ASKBACK_URL is set, so ASKBACK_TOKEN must hold the token that an admin gave you.")
        self._opener = build_opener(_NoRedirects)

    def send(self, method: str, target: str, body: bytes | None) -> tuple[int, bytes]:
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        request = Request(self._url + target, body, headers, method=method)
        try:
            with self._opener.open(request, timeout=TIMEOUT_SECONDS) as response:
                return response.status, response.read()
        except HTTPError as refusal:
            return refusal.code, refusal.read()
        except (OSError, HTTPException, ValueError) as error:
            cause = error.reason if isinstance(error, URLError) else error
            server = urlsplit(self._url).netloc.rpartition("@")[2]
            raise Unavailable(f"The askback server at {server} cannot be reached: {cause}.") from None

    def nudge(self, run: str) -> None:
        """The server's workers find it by themselves."""
