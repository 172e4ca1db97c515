"""Who may talk to the console, and what a browser may do with its pages."""

import hmac
import ipaddress
from urllib.parse import parse_qs, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ampelopsis.console.templating import error_page, render

HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "private, no-cache",
}


def same(given: str, secret: str) -> bool:
    """Compares text with a secret in constant time."""
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode(errors="replace"))


def _is_loopback(host: str) -> bool:
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return name == "localhost" or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False


def _is_foreign(request: Request) -> bool:
    """Whether another site caused the request. A plain link to the front page does not count."""
    headers = request.headers
    if (request.method, request.scope["path"], headers.get("sec-fetch-dest")) == ("GET", "/", "document"):
        return False
    if "sec-fetch-site" in headers:
        return headers["sec-fetch-site"] not in ("same-origin", "none")
    return "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host")


class Guard:
    """ASGI middleware that checks a request's host, origin and token, and adds security headers."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        answer = await self._intercept(Request(scope, receive)) or self._app
        await answer(scope, receive, send_with_headers)

    async def _intercept(self, request: Request) -> Response | None:
        # Anybody can point a name at loopback. With a token that gains nothing, as the name has no cookie.
        if not self._token and not _is_loopback(request.headers.get("host", "")):
            return error_page(403, "That was refused", "Open the console as localhost, or start it with --token.")
        if _is_foreign(request):
            return error_page(403, "That was refused", "Another site sent you here. Start from the overview.")
        if self._token and not request.scope["path"].startswith("/static/"):
            return await self._sign_in(request, self._token)
        return None

    @staticmethod
    async def _sign_in(request: Request, token: str) -> Response | None:
        # Cookies are shared by all the ports of a host.
        cookie = f"ampelopsis-{request.scope['server'][1]}"
        proof = hmac.new(token.encode(errors="replace"), b"console", "sha256").hexdigest()
        offered = request.query_params.get("token")
        if (request.method, request.scope["path"]) == ("POST", "/sign-in"):
            body = b""
            async for chunk in request.stream():
                if len(body := body + chunk) > 4096:
                    break
            offered = parse_qs(body.decode(errors="replace")).get("token", [""])[0]
        if offered is None and same(request.cookies.get(cookie, ""), proof):
            return None
        if offered is None or not same(offered.strip(), token):
            return render("sign_in.html", 401, wrong=offered is not None)
        response = RedirectResponse("/", 303)
        response.set_cookie(cookie, proof, httponly=True, samesite="lax", secure=request.scope["scheme"] == "https")
        return response
