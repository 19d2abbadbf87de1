"""A local Jetstream with its old and new endpoints, an AppView, a DID directory and people's own server.

Its people and posts are made up.
"""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import count

from aiohttp import WSMsgType, web

OLD, NEW = "/subscribe", "/xrpc/network.bsky.jetstream.subscribeEvents"
POST, PROFILE, REPOST = "app.bsky.feed.post", "app.bsky.actor.profile", "app.bsky.feed.repost"
PREFERENCE = "community.lexicon.preference.ai"
EARLIEST_TIME = 10**15
"""A smaller cursor is a sequence number."""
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
        """The next answers, or their HTTP statuses."""
        self.broken = {}
        """The end of a path -> the HTTP status that it always gives."""
        self.has_sequence = True
        """The first Jetstream knows only times."""
        self.oldest_sequence = 0
        self.pongs = 0
        self.replays_everything = False
        """The real one does, for a time within its newest segment."""
        self.handles = {}
        self.views = {}
        """Address -> a post as the AppView shows it."""
        self.profile_labels = {}
        self.statuses = {}
        self.records = {}
        """Address -> a record, as its author's server holds it."""
        self._keys = count()
        self._sequence = count(1)
        self._sockets = set()

    async def __aenter__(self):
        app = web.Application(middlewares=[self._failing])
        app.router.add_get(OLD, self._subscribe)
        app.router.add_get(NEW, self._subscribe)
        app.router.add_get("/xrpc/app.bsky.actor.getProfile", self._get_profile)
        app.router.add_get("/xrpc/app.bsky.feed.getAuthorFeed", self._get_author_feed)
        app.router.add_get("/xrpc/app.bsky.actor.getProfiles", self._get_profiles)
        app.router.add_get("/xrpc/com.atproto.repo.listRecords", self._list_records)
        app.router.add_get("/directory/{did}", self._get_document)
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
            "BACKTALK_BLUESKY_DIRECTORY": f"http://127.0.0.1:{self.port}/directory",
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

    def prefer(self, name, rkey="self", collection=None, **allowed):
        """Say which uses by AI are allowed."""
        scope = {"$type": f"{PREFERENCE}#globalScope"}
        if collection:
            scope = {"$type": f"{PREFERENCE}#collectionScope", "collection": collection}
        uses = {use: {"allow": allow, "updatedAt": iso(self.now)} for use, allow in allowed.items()}
        self.commit(name, "create", PREFERENCE, rkey, {"scope": scope, "preferences": uses})

    def rename(self, name, handle):
        self._emit(name, "identity", {"did": did(name), "handle": handle, "seq": 1, "time": iso(self.now)})
        self.handles = {one: owner for one, owner in self.handles.items() if owner != did(name)}
        self.handles[handle] = did(name)

    def resync(self, name, without):
        """Replace a repository with one that lacks a post. The AppView goes on showing that."""
        del self.records[without]
        rev = self._rev()
        self._emit(name, "sync", {"did": did(name), "rev": rev, "seq": 1, "time": iso(self.now)})
        for uri, record in self.records.items():
            *_, owner, collection, rkey = uri.split("/")
            if owner == did(name):
                commit = {"rev": rev, "operation": "create", "collection": collection, "rkey": rkey}
                self._emit(name, "commit", commit | {"record": record}, pause=0, is_replacement=True)

    def set_status(self, name, status=None):
        self.statuses[did(name)] = status
        account = {"did": did(name), "active": not status, "seq": 1, "time": iso(self.now)}
        self._emit(name, "account", account | ({"status": status} if status else {}))

    def commit(self, by, operation, collection, rkey, record=None):
        commit = {"rev": self._rev(), "operation": operation, "collection": collection, "rkey": rkey}
        self._emit(by, "commit", commit | ({"record": record, "cid": "bafyreia"} if record else {}))
        uri = f"at://{did(by)}/{collection}/{rkey}"
        self.records[uri] = record
        if not record:
            del self.records[uri]
        return uri

    async def ping(self):
        for socket in self._sockets:
            await socket.ping()

    async def hang_up(self):
        for socket in list(self._sockets):
            await socket.close()

    def _rev(self):
        return f"3n{next(self._keys):011}"

    def _emit(self, name, kind, facts, pause=1_000, **more):
        if did(name) not in self.handles.values():
            self.handles.setdefault(f"{name}.test", did(name))
        self.now += pause
        place = {"time_us": self.now, "cursor": next(self._sequence)}
        self.log.append({"did": did(name), "kind": kind, kind: facts} | place | more)

    # The servers.

    @web.middleware
    async def _failing(self, request, handler):
        self.requests.append(request.path)
        failure = next((status for end, status in self.broken.items() if request.path.endswith(end)), None)
        if failure is None and not self.failures:
            return await handler(request)
        failure = failure or self.failures.pop(0)
        return web.Response(status=failure) if isinstance(failure, int) else failure

    async def _subscribe(self, request):
        query, is_new = request.query, request.path == NEW
        if is_new and any(name.startswith("wanted") for name in query):
            return refusal("InvalidRequest")
        if is_new and int(query.get("cursor", EARLIEST_TIME)) < self.oldest_sequence:
            return refusal("CursorTooOld")
        first = 0 if "cursor" in query else len(self.log)
        socket = web.WebSocketResponse(protocols=["xrpc.v1.json"] * is_new, autoping=False)
        await socket.prepare(request)
        self.subscriptions.append(query)
        self._sockets.add(socket)
        sending = asyncio.create_task(self._send(socket, first, self._filter(query, is_new), is_new))
        try:
            # The new endpoint hangs up on a client that speaks.
            while (heard := await socket.receive()).type in (WSMsgType.PING, WSMsgType.PONG):
                if heard.type is WSMsgType.PING:
                    await socket.pong(heard.data)
                else:
                    self.pongs += 1
        finally:
            sending.cancel()
            self._sockets.discard(socket)
        return socket

    def _filter(self, query, is_new):
        collections = query.getall("collections" if is_new else "wantedCollections", ())
        dids = query.getall("dids" if is_new else "wantedDids", ())
        cursor = int(query.get("cursor", EARLIEST_TIME))
        measure = "cursor" if self.has_sequence and cursor < EARLIEST_TIME else "time_us"
        if measure == "time_us" and self.replays_everything:
            cursor = 0

        def is_wanted(event):
            kept = not collections or "commit" not in event or event["commit"]["collection"] in collections
            kept &= is_new or not (event["kind"] == "sync" or "is_replacement" in event)
            return kept and event[measure] >= cursor and (not dids or event["did"] in dids)

        return is_wanted

    async def _send(self, socket, place, is_wanted, is_new):
        with suppress(ConnectionError):
            while True:
                for event in self.log[place : (place := len(self.log))]:
                    if isinstance(event, str):
                        await socket.send_str(event)
                    elif is_wanted(event):
                        old = event if self.has_sequence else event | {"cursor": None}
                        await socket.send_json(_wrapped(event) if is_new else old)
                await asyncio.sleep(0.005)

    def _profile(self, actor):
        """The profile, if it is shown, and the account's status."""
        actor = self.handles.get(actor, actor)
        handle = next((handle for handle, owner in self.handles.items() if owner == actor), None)
        status = self.statuses.get(actor) if handle else "deleted"
        if status not in (None, "desynchronized", "throttled"):
            return None, status
        return {"did": actor, "handle": handle, "labels": self.profile_labels.get(actor, [])}, None

    async def _get_profile(self, request):
        profile, status = self._profile(request.query["actor"])
        if profile:
            return web.json_response(profile)
        if status == "deleted":
            return refusal("InvalidRequest", "Profile not found")
        return refusal("AccountDeactivated" if status == "deactivated" else "AccountTakedown")

    async def _get_profiles(self, request):
        actors = request.query.getall("actors")
        if len(actors) > 25:
            return refusal("InvalidRequest")
        return web.json_response({"profiles": [one for one, _ in map(self._profile, actors) if one]})

    async def _get_document(self, request):
        server = {"id": "#atproto_pds", "type": "AtprotoPersonalDataServer"}
        server["serviceEndpoint"] = f"http://127.0.0.1:{self.port}"
        return web.json_response({"id": request.match_info["did"], "service": [server]})

    async def _list_records(self, request):
        query = request.query
        start = f"at://{query['repo']}/{query['collection']}/"
        before = start + query.get("cursor", "~")
        uris = sorted((uri for uri in self.records if uri.startswith(start) and uri < before), reverse=True)
        uris = uris[: min(int(query.get("limit", 50)), 100)]
        page = {"records": [{"uri": uri, "cid": "bafyreia", "value": self.records[uri]} for uri in uris]}
        return web.json_response(page | ({"cursor": uris[-1].removeprefix(start)} if uris else {}))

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


def refusal(error, message="No."):
    return web.json_response({"error": error, "message": message}, status=400)


def _wrapped(event):
    kind = event["kind"]
    payload = {
        "$type": f"network.bsky.jetstream.subscribeEvents#{kind}",
        "seq": event["cursor"],
        "did": event["did"],
        "time": iso(event["time_us"]),
    }
    return {
        "$type": "message",
        "payload": payload | (event[kind] if kind == "commit" else {kind: event[kind]}),
    }
