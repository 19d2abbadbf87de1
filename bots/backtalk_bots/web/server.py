"""Serving the page and its API: the token, the headers, failures, and a clean stop."""

import asyncio
import errno
import signal
from contextlib import AbstractAsyncContextManager, suppress
from functools import partial
from importlib.resources import files

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from backtalk.errors import BacktalkError, StoreUnavailableError
from backtalk.faults import report
from backtalk.listening import listening
from backtalk.store import Store
from backtalk_bots.web.access import Access
from backtalk_bots.web.api import Api

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
CONTENT_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


async def serve(store: Store, access: Access, port: int) -> None:
    """Run until a signal comes."""
    stopped = asyncio.Event()
    for stop in (signal.SIGINT, signal.SIGTERM):
        with suppress(NotImplementedError):  # Windows
            asyncio.get_running_loop().add_signal_handler(stop, stopped.set)
    async with serving(store, access, port) as bound:
        print(access.invitation(bound), flush=True)
        loading = asyncio.create_task(store.guide.start()) if store.guide else None
        await stopped.wait()
        if loading:
            loading.cancel()


def serving(store: Store, access: Access, port: int) -> AbstractAsyncContextManager[int]:
    return listening(_application(store, access), access.host, port, partial(_why_not, access.host, port))


def _why_not(host: str, port: int, failure: Exception) -> str:
    match getattr(failure, "errno", None):
        case errno.EADDRINUSE:
            return f"Port {port} is already in use: choose another with --port."
        case errno.EACCES:
            return f"This user may not listen on port {port}: choose another with --port."
        case _:
            return f"Cannot listen on {host!r}: set BACKTALK_WEB_HOST to an address of this machine."


def _application(store: Store, access: Access) -> web.Application:
    async def health(_: web.Request) -> web.Response:
        try:
            await store.connection.ping()
        except BacktalkError:
            return web.Response(text="The store cannot be reached.", status=503)
        return web.Response(text="ok")

    async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(HEADERS)

    api = web.Application(middlewares=[_guard(access), _in_sentences])
    api.add_routes(Api(store).routes())
    app = web.Application()
    app.add_routes([web.get("/health", health), *_page()])
    app.add_subapp("/api", api)
    app.on_response_prepare.append(add_headers)
    return app


def _page() -> list[web.RouteDef]:
    """The page's files, which hold nothing private."""

    def route(name: str, body: bytes, content_type: str) -> web.RouteDef:
        async def send(_: web.Request) -> web.Response:
            return web.Response(body=body, content_type=content_type, charset="utf-8")

        return web.get("/" + name.removesuffix("index.html"), send)

    return [
        route(file.name, file.read_bytes(), content_type)
        for file in files("backtalk_bots.web").joinpath("page").iterdir()
        if (content_type := CONTENT_TYPES.get(file.name.rpartition(".")[2]))
    ]


def _guard(access: Access) -> Middleware:
    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        # Only a header will do. A browser would attach a cookie to other sites' requests too.
        if access.admits(request.headers.get("Authorization", "")):
            return await handler(request)
        refusal = _failure(401, "That needs the dashboard's token.")
        refusal.headers["WWW-Authenticate"] = "Bearer"
        return refusal

    return guard


@web.middleware
async def _in_sentences(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPException:
        raise
    except StoreUnavailableError as outage:
        return _failure(503, str(outage))
    except BacktalkError as refusal:
        return _failure(422, str(refusal))
    except Exception as fault:
        report(fault, "The dashboard")
        return _failure(500, "Something went wrong in the dashboard's server: its log says where.")


def _failure(status: int, sentence: str) -> web.Response:
    return web.json_response({"error": sentence}, status=status)
