"""What Discord does, by its documentation, and simcord does not."""

from simcord.backend import errors, serializers
from simcord.enums import ChannelType
from simcord.http import router

VIEW_CHANNEL, CONNECT = 1 << 10, 1 << 20
OBFUSCATED, REQUIRE_TAG = 1 << 17, 1 << 4


def teach(backend, monkeypatch):
    """Return the set of the forums that require a tag, to add to."""
    emit, dispatch, tagged_forums = backend.emit, router.dispatch, set()

    def may(channel, permission):
        return backend.compute_permissions(channel.guild_id, backend.bot_user.id, channel.id) & permission

    def as_sent(payload):
        """The gateway obfuscates a channel that the bot cannot view."""
        channel = backend.channels[int(payload["id"])]
        if may(channel, VIEW_CHANNEL):
            return payload | {"flags": REQUIRE_TAG * (channel.id in tagged_forums)}
        denial = {"id": str(channel.guild_id), "type": 0, "allow": "0", "deny": str(VIEW_CHANNEL)}
        hidden = {"name": "___hidden___", "flags": OBFUSCATED, "last_message_id": None}
        return payload | hidden | {"permission_overwrites": [denial]}

    def guild_create_payload(backend, guild, original=serializers.guild_create_payload):
        payload = original(backend, guild)
        threads = [backend.channels[int(thread["id"])] for thread in payload["threads"]]
        return payload | {
            "channels": list(map(as_sent, payload["channels"])),
            "threads": [
                sent
                for sent, thread in zip(payload["threads"], threads, strict=True)
                if thread.parent_id in backend.channels and may(thread, VIEW_CHANNEL)
            ],
        }

    def obfuscating(event, payload):
        emit(event, as_sent(payload) if event in ("CHANNEL_CREATE", "CHANNEL_UPDATE") else payload)

    def stricter(backend, method, path, **request):
        match method, path.strip("/").split("/"):
            case "GET", ["channels", id, "messages"] if channel := backend.channels.get(int(id)):
                if channel.type == ChannelType.VOICE and not may(channel, CONNECT):
                    raise errors.missing_access()
            case "POST", ["channels", id, "threads"] if int(id) in tagged_forums:
                if not request["json"].get("applied_tags"):
                    raise errors.invalid_form_body("A tag is required")
        return dispatch(backend, method, path, **request)

    monkeypatch.setattr(backend, "emit", obfuscating)
    monkeypatch.setattr(serializers, "guild_create_payload", guild_create_payload)
    monkeypatch.setattr(router, "dispatch", stricter)
    return tagged_forums
