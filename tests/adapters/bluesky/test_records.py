import pytest

from backtalk_adapters.bluesky.records import Post
from backtalk_adapters.bluesky.repository import Document, document_address, server_address
from backtalk_adapters.bluesky.web import UnavailableError

ADDRESS = "https://example.com/a/long/path"


def link(start, end, address=ADDRESS):
    feature = {"$type": "app.bsky.richtext.facet#link", "uri": address}
    return {"index": {"byteStart": start, "byteEnd": end}, "features": [feature]}


@pytest.mark.parametrize(
    ("text", "facets", "expected"),
    [
        ("ask @ann.bsky.social, or @bob.example.", [], "ask ann, or bob."),
        ("聞いて@ann.bsky.social", [], "聞いてann"),
        ("write to ann@example.com #geese", [], "write to ann@example.com #geese"),
        ("🦢 example.com/a/lo... ok", [link(5, 24)], f"🦢 {ADDRESS} ok"),
        ("example.com/a...です", [link(0, 16)], f"{ADDRESS} です"),
        ("read my story", [link(5, 13)], "read my story"),
        ("see a.bc", [link(4, 8, "javascript:x")], "see "),
        ("a.bc d.ef", [link(5, 9), link(0, 4), link(2, 7)], f"{ADDRESS} {ADDRESS}"),
        ("🦢a.bc", [link(1, 8), link(-4, 8), link(4, 99), link(6, 5)], "🦢a.bc"),
    ],
)
def test_facets_become_plain_text(text, facets, expected):
    assert Post.read({"text": text, "facets": facets}).plain_text == expected


DIRECTORY = "https://directory.test"


def naming(server):
    return Document.read({"service": [{"id": "#atproto_pds", "serviceEndpoint": server}]})


def test_a_did_leads_to_its_document_and_its_server():
    assert document_address("did:web:ann.test", DIRECTORY) == "https://ann.test/.well-known/did.json"
    assert document_address("did:plc:ann", DIRECTORY) == f"{DIRECTORY}/did:plc:ann"
    assert server_address(naming("https://home.test:8443/"), DIRECTORY) == "https://home.test:8443"


@pytest.mark.parametrize(
    "server", ["http://home.test", "https://127.0.0.1", "https://localhost", "https://home.test/x?", None]
)
def test_only_a_domain_with_tls_is_asked_for_records(server):
    with pytest.raises(UnavailableError):
        server_address(naming(server), DIRECTORY)
