"""A local Jetstream, with its old and new endpoints, and an AppView. Its people and posts are made up."""

import asyncio
import json
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import count

from aiohttp import web

OLD, NEW = "/subscribe", "/xrpc/network.bsky.jetstream.subscribeEvents"
POST, PROFILE, REPOST = "app.bsky.feed.post", "app.bsky.actor.profile", "app.bsky.feed.repost"
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def did(name):
    return f"did:plc:{name:a<24}"


def labelled(*values):
    return {"$type": "com.atproto.label.defs#selfLabels", "values": [{"val": value} for value in values]}


def iso(time_us):
    return (EPOCH + timedelta(microseconds=time_us)).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


class LocalBluesky:
    def __init__(self):
        self.endpoint = OLD
        self.log = []
        """Events as the old endpoint sends them, and frames to send as they are."""
        self.now = (datetime.now(UTC) - timedelta(seconds=30) - EPOCH) // timedelta(microseconds=1)
        self.subscriptions = []
        """The query of each."""
        self.requests = []
        self.failures = []
        """The HTTP statuses of the next answers."""
        self.replays_everything = False
        """The real one does, within its newest segment."""
        self.handles = {}
        self.views = {}
        """Address -> a post as the AppView shows it."""
        self.profile_labels = {}
        self.statuses = {}
        self._keys = count()
        self._sockets = set()

    async def __aenter__(self):
        app = web.Application(middlewares=[self._failing])
        app.router.add_get(OLD, self._subscribe)
        app.router.add_get(NEW, self._subscribe)
        app.router.add_get("/xrpc/app.bsky.actor.getProfile", self._get_profile)
        app.router.add_get("/xrpc/app.bsky.feed.getAuthorFeed", self._get_author_feed)
        self._runner = web.AppRunner(app, shutdown_timeout=0.1, handler_cancellation=True)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.port = self._runner.addresses[0][1]
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    @property
    def variables(self):
        return {
            "BACKTALK_BLUESKY_STREAM": f"ws://127.0.0.1:{self.port}{self.endpoint}",
            "BACKTALK_BLUESKY_API": f"http://127.0.0.1:{self.port}",
        }

    # What people do.

    def post(self, text, by="ann", *, uri=None, operation="create", **fields):
        rkey = uri.rpartition("/")[2] if uri else f"3m{next(self._keys):011}"
        record = {"$type": POST, "text": text, "createdAt": iso(self.now), "langs": ["en"]} | fields
        uri = self.commit(by, operation, POST, rkey, record)
        author = {"did": did(by), "handle": f"{by}.test"}
        self.views[uri] = {"uri": uri, "author": author, "record": record, "indexedAt": iso(self.now)}
        return uri

    def edit(self, uri, text, by="ann", **fields):
        self.post(text, by, uri=uri, operation="update", **fields)

    def delete(self, uri, by="ann"):
        self.views.pop(uri, None)
        self.commit(by, "delete", POST, uri.rpartition("/")[2])

    def repost(self, uri, by="ann"):
        own = self.commit(by, "create", REPOST, f"3m{next(self._keys):011}", {"subject": {"uri": uri}})
        self.views[own] = self.views[uri] | {"reposter": did(by)}

    def label_profile(self, name, *values):
        self.profile_labels[did(name)] = [{"val": value} for value in values]
        self.commit(name, "update", PROFILE, "self", {"labels": labelled(*values)})

    def set_status(self, name, status=None):
        self.statuses[did(name)] = status
        account = {"did": did(name), "active": not status, "seq": 1, "time": iso(self.now)}
        self._emit(name, "account", account | ({"status": status} if status else {}))

    def commit(self, by, operation, collection, rkey, record=None):
        commit = {"rev": "3mmoojp7vgo2g", "operation": operation, "collection": collection, "rkey": rkey}
        self._emit(by, "commit", commit | ({"record": record, "cid": "bafyreia"} if record else {}))
        return f"at://{did(by)}/{collection}/{rkey}"

    async def hang_up(self):
        for socket in list(self._sockets):
            await socket.close()

    def _emit(self, name, kind, facts):
        self.handles.setdefault(f"{name}.test", did(name))
        self.now += 1_000
        self.log.append({"did": did(name), "time_us": self.now, "kind": kind, kind: facts})

    # The servers.

    @web.middleware
    async def _failing(self, request, handler):
        self.requests.append(request.path)
        return web.Response(status=self.failures.pop(0)) if self.failures else await handler(request)

    async def _subscribe(self, request):
        query, is_new = request.query, request.path == NEW
        if is_new and any(name.startswith("wanted") for name in query):
            return _refusal("InvalidRequest")
        collections = query.getall("collections" if is_new else "wantedCollections", ())
        dids = query.getall("dids" if is_new else "wantedDids", ())
        cursor = 0 if self.replays_everything else int(query.get("cursor", 0))

        def is_wanted(event):
            kept = not collections or "commit" not in event or event["commit"]["collection"] in collections
            return kept and event["time_us"] >= cursor and (not dids or event["did"] in dids)

        async def send(place):
            with suppress(ConnectionError):
                while True:
                    for event in self.log[place : (place := len(self.log))]:
                        if isinstance(event, str):
                            await socket.send_str(event)
                        elif is_wanted(event):
                            await socket.send_str(json.dumps(_wrapped(event) if is_new else event))
                    await asyncio.sleep(0.005)

        first = 0 if "cursor" in query else len(self.log)
        socket = web.WebSocketResponse(protocols=["xrpc.v1.json"] * is_new)
        await socket.prepare(request)
        self.subscriptions.append(query)
        self._sockets.add(socket)
        sending = asyncio.create_task(send(first))
        try:
            await socket.receive()  # The new endpoint hangs up on a client that speaks.
        finally:
            sending.cancel()
            self._sockets.discard(socket)
        return socket

    async def _get_profile(self, request):
        actor = self.handles.get(request.query["actor"], request.query["actor"])
        handle = next((handle for handle, owner in self.handles.items() if owner == actor), None)
        status = self.statuses.get(actor) if handle else "deleted"
        if status:
            errors = {"deactivated": "AccountDeactivated", "takendown": "AccountTakedown"}
            return _refusal(errors.get(status, "InvalidRequest"))
        return web.json_response(
            {"did": actor, "handle": handle, "labels": self.profile_labels.get(actor, [])}
        )

    async def _get_author_feed(self, request):
        actor, start = request.query["actor"], int(request.query.get("cursor", 0))
        end = start + min(int(request.query.get("limit", 50)), 100)
        reason = {"reason": {"$type": "app.bsky.feed.defs#reasonRepost"}}
        feed = [
            {"post": view} | (reason if "reposter" in view else {})
            for view in reversed(self.views.values())
            if view.get("reposter", view["author"]["did"]) == actor
        ]
        return web.json_response({"feed": feed[start:end]} | ({"cursor": str(end)} if feed[end:] else {}))


def _refusal(error):
    return web.json_response({"error": error, "message": "No."}, status=400)


def _wrapped(event):
    kind = event["kind"]
    payload = {
        "$type": f"network.bsky.jetstream.subscribeEvents#{kind}",
        "seq": event["time_us"] // 1_000 % 10**9,
        "did": event["did"],
        "time": iso(event["time_us"]),
    }
    return {
        "$type": "message",
        "payload": payload | (event[kind] if kind == "commit" else {kind: event[kind]}),
    }
