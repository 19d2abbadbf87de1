"""What Discord does, by its documentation, and simcord does not."""

from simcord.backend import errors, serializers
from simcord.enums import ChannelType
from simcord.http import router

VIEW_CHANNEL, CONNECT = 1 << 10, 1 << 20
OBFUSCATED, REQUIRE_TAG = 1 << 17, 1 << 4


class Realism:
    def __init__(self, backend, monkeypatch):
        self.tagged_forums = set()
        """The ids of those that require a tag on each post."""
        self._age_restricted = {}
        self._backend = backend
        self._emit, self._dispatch = backend.emit, router.dispatch
        self._guild_payload = serializers.guild_create_payload
        monkeypatch.setattr(backend, "emit", self.emit)
        monkeypatch.setattr(router, "dispatch", self.dispatch)
        monkeypatch.setattr(serializers, "guild_create_payload", self.guild_payload)

    def restrict(self, channel, restricted):
        """Put an age limit on a channel, or take it off."""
        self._age_restricted[channel.id] = restricted
        self.emit(
            "CHANNEL_UPDATE", serializers.channel_payload(self._backend, self._backend.channels[channel.id])
        )

    def emit(self, event, payload):
        self._emit(
            event, self._as_sent(payload) if event in ("CHANNEL_CREATE", "CHANNEL_UPDATE") else payload
        )

    def guild_payload(self, backend, guild):
        payload = self._guild_payload(backend, guild)
        return payload | {
            "channels": list(map(self._as_sent, payload["channels"])),
            "threads": [one for one in payload["threads"] if self._may(one["parent_id"], VIEW_CHANNEL)],
        }

    def dispatch(self, backend, method, path, **request):
        match method, path.strip("/").split("/"):
            case "GET", ["channels", id, "messages"] if channel := backend.channels.get(int(id)):
                if channel.type == ChannelType.VOICE and not self._may(id, CONNECT):
                    raise errors.missing_access()
            case "POST", ["channels", id, "threads"] if int(id) in self.tagged_forums:
                if not request["json"].get("applied_tags"):
                    raise errors.invalid_form_body("A tag is required")
            case "POST", ["webhooks", _, token] if token in backend.interaction_tokens:
                if backend.interaction_by_token(token).loading:  # Deprecated, so it may end at any time.
                    raise errors.invalid_form_body("A follow-up cannot replace a deferred response")
        return self._dispatch(backend, method, path, **request)

    def _as_sent(self, channel):
        """The gateway obfuscates a channel that the bot cannot view."""
        if self._may(channel["id"], VIEW_CHANNEL):
            id = int(channel["id"])
            flags = REQUIRE_TAG * (id in self.tagged_forums)
            return channel | {"flags": flags, "nsfw": self._age_restricted.get(id, False)}
        denial = {"id": channel["guild_id"], "type": 0, "allow": "0", "deny": str(VIEW_CHANNEL)}
        hidden = {"name": "___hidden___", "flags": OBFUSCATED, "last_message_id": None}
        return channel | hidden | {"permission_overwrites": [denial]}

    def _may(self, channel_id, permission):
        backend, channel = self._backend, self._backend.channels.get(int(channel_id))
        return (
            channel
            and backend.compute_permissions(channel.guild_id, backend.bot_user.id, channel.id) & permission
        )
