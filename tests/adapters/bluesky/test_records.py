import pytest

from backtalk_adapters.bluesky.records import Post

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
