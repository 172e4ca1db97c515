"""The console's HTTP server: its routes, its error pages and its listening socket."""

import ipaddress
import logging
import socket
from collections.abc import Awaitable, Callable
from contextlib import closing
from pathlib import Path
from urllib.parse import parse_qsl

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from ampelopsis.config import Config
from ampelopsis.console import (
    actions,
    changes,
    findings,
    overview,
    page,
    problems,
    records,
    removal,
    rules_page,
    search,
    sql_page,
    structure,
    trial,
)
from ampelopsis.console.context import Console, RequestContext
from ampelopsis.console.security import Guard, same
from ampelopsis.console.templating import error_page
from ampelopsis.errors import AmpelopsisError, DatabaseLostError, NoCrawlError, UsageError

log = logging.getLogger(__name__)

View = Callable[[RequestContext], Response]
MAX_FORM = 1_000_000
PAGES: dict[str, View] = {
    "/": overview.overview,
    "/hosts": overview.hosts,
    "/remove": removal.confirm,
    "/rules": rules_page.rules,
    "/problems": problems.problems,
    "/findings": findings.findings,
    "/records": records.records,
    "/try": trial.trial,
    "/changes": changes.changes,
    "/search": search.search,
    "/page": page.page,
    "/structure": structure.structure,
    "/sql": sql_page.blank,
}
FORMS: dict[str, View] = {
    "/sql": sql_page.run,
    "/remove": removal.remove,
    "/rules": rules_page.save,
    "/do/{action}": actions.act,
}
# What answers a form whose CSRF token is wrong, where that keeps what was typed. These views change nothing.
STALE_FORMS: dict[str, View] = {"/sql": sql_page.stale, "/rules": rules_page.stale}


async def _fields(request: Request) -> dict[str, str]:
    if request.method != "POST":
        return dict(request.query_params)
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > MAX_FORM:
            raise HTTPException(413, "That is too much for a form. For a long list of seeds, run: seed --from FILE")
    return dict(parse_qsl(body.decode(errors="replace")))


def _answer(view: View, context: RequestContext) -> Response:
    """Runs a view, and turns any error into an error page."""
    try:
        try:
            return view(context)
        except DatabaseLostError:
            if context.request.method == "POST":
                raise
            return view(context)  # The connection may have sat idle through a restart.
    except NoCrawlError:
        return rules_page.welcome(context)
    except UsageError as error:
        return error_page(400, "That cannot be shown", str(error))
    except AmpelopsisError as error:
        return error_page(503, "The database did not answer", str(error))
    except Exception:
        log.exception("The console met a bug in Ampelopsis at %s.", context.request.url.path)
        return error_page(500, "Something went wrong", "This is a bug in Ampelopsis. The crawl is not affected.")


def application(console: Console, token: str | None) -> Starlette:
    """Builds the ASGI application. With a `token`, visitors must sign in."""

    def endpoint(view: View) -> Callable[[Request], Awaitable[Response]]:
        async def respond(request: Request) -> Response:
            fields = await _fields(request)
            if request.method == "POST" and not same(fields.get("csrf", ""), console.csrf):
                if stale := STALE_FORMS.get(request.url.path):
                    return await run_in_threadpool(_answer, stale, RequestContext(console, request, fields))
                raise HTTPException(403, "This form is from before the console last started. Reload its page.")
            return await run_in_threadpool(_answer, view, RequestContext(console, request, fields))

        return respond

    async def refuse(_: Request, error: Exception) -> Response:
        assert isinstance(error, HTTPException)
        if error.status_code == 404:
            return error_page(404, "There is no such page", "Check the address, or start from the overview.")
        return error_page(error.status_code, "That was refused", error.detail)

    return Starlette(
        routes=[
            *(Route(path, endpoint(view)) for path, view in PAGES.items()),
            *(Route(path, endpoint(view), methods=["POST"]) for path, view in FORMS.items()),
            Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
        ],
        middleware=[Middleware(Guard, token=token)],
        exception_handlers={HTTPException: refuse},
    )


def _listen(bind: str, port: int, has_token: bool) -> socket.socket:
    try:
        address = ipaddress.ip_address("127.0.0.1" if bind == "localhost" else bind)
    except ValueError:
        raise UsageError(f"--bind takes an IP address, such as 127.0.0.1, not {bind!r}.") from None
    if not address.is_loopback and not has_token:
        raise UsageError(f"On {address}, other machines could steer the crawl. Add --token, so that they need one.")
    family = socket.AF_INET6 if address.version == 6 else socket.AF_INET
    try:
        listener = socket.create_server((str(address), port), family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise UsageError(f"Cannot listen on port {port} of {address}: {cause}. Try another --port or --bind.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(config: Config, bind: str, port: int, token: str | None, announce: Callable[[str], None]) -> None:
    """Serves the console until a signal stops it, first calling `announce` with its address."""
    with _listen(bind, port, bool(token)) as listener, closing(Console(config)) as console:
        host, port = listener.getsockname()[:2]
        host = socket.gethostname() if ipaddress.ip_address(host).is_unspecified else host
        announce(f"http://{f'[{host}]' if ':' in host else host}:{port}/")
        settings = uvicorn.Config(
            application(console, token),
            log_config=None,
            access_log=False,
            server_header=False,
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=2,
        )
        uvicorn.Server(settings).run([listener])
