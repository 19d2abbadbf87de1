-- What the tests need of a server, and Prosody does not do by itself.
local st = require "util.stanza";
local jid = require "util.jid";

-- While the file `refusal` exists, every archive answers with the condition that it holds.
local function refuse(event)
    local file = io.open(prosody.paths.data .. "/refusal");
    if file then
        event.origin.send(st.error_reply(event.stanza, "wait", file:read("*a")));
        file:close();
        return true;
    end
end
module:hook("iq-set/bare/urn:xmpp:mam:2:query", refuse, 10);
module:hook("iq-set/self/urn:xmpp:mam:2:query", refuse, 10);

-- A moderator's retraction (XEP-0425), as ejabberd makes it: it joins the short history, but not the archive.
module:hook("iq-set/bare/urn:xmpp:message-moderate:1:moderate", function (event)
    local room = module:depends("muc").get_room_from_jid(event.stanza.attr.to);
    local id = event.stanza.tags[1].attr.id;
    local notice = st.message({ from = room.jid, type = "groupchat" })
        :tag("retract", { xmlns = "urn:xmpp:message-retract:1", id = id })
        :tag("moderated", { xmlns = "urn:xmpp:message-moderate:1" }):reset();
    room:broadcast(notice);
    module:open_store("muc_log", "archive"):delete(jid.node(room.jid), { key = id });
    notice:tag("delay", { xmlns = "urn:xmpp:delay", from = room.jid, stamp = require "util.datetime".datetime() });
    table.insert(room._history, { stanza = notice:reset(), timestamp = os.time() });
    event.origin.send(st.reply(event.stanza));
    return true;
end);
