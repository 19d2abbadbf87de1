import asyncio
import logging

import aiohttp
import pytest

from backtalk.chain import contents, uses
from backtalk.config import Config
from backtalk.events import Channel
from backtalk.privacy.selection import Selection
from backtalk.store import Store
from backtalk_bots.web import directory, people
from backtalk_bots.web.server import serving
from tests.bots.web.dashboard import ACCESS, AUTHORIZED, GENERAL, TOKEN, plant, teach
from tests.servers import RedisServer

QUESTIONS = ["channels", "channel", "words", "sentence", "people", "graph"]
POSTED = ["people", "answer", "review"]


@pytest.mark.parametrize("question", sorted({*QUESTIONS, *POSTED}))
async def test_only_the_token_in_its_header_opens_the_api(store, client, question):
    await teach(store, "private words")
    for attempt in (
        {},
        {"headers": {"Authorization": f"Bearer {TOKEN}x"}},
        {"headers": {"Authorization": "Bearer é"}},
        {"params": {"token": TOKEN}},
        {"cookies": {"token": TOKEN}},
    ):
        method = "GET" if question not in POSTED else "POST"
        response = await client.request(method, f"/api/{question}?channel=discord:1", **attempt)
        assert (response.status, await response.json()) == (
            401,
            {"error": "That needs the dashboard's token."},
        )


@pytest.mark.parametrize("path", ["/", "/app.js", "/health", "/api/channels", "/missing"])
async def test_every_response_is_closed_to_other_sites(client, path):
    response = await client.get(path, headers=AUTHORIZED | {"Origin": "https://example.org"})
    assert "default-src 'none'" in response.headers["Content-Security-Policy"]
    assert response.headers["Referrer-Policy"] == "no-referrer"
    assert response.headers["Cache-Control"] == "no-store"
    assert not [name for name in response.headers if name.lower().startswith("access-control")]


async def test_it_never_writes(store, client, ask):
    await teach(store, "one two three")

    async def everything():
        return {
            key: await store.connection.call("DUMP", key) for key in await store.connection.call("KEYS", "*")
        }

    before = await everything()
    for question in QUESTIONS:
        await ask(question)
        assert (await client.put(f"/api/{question}", headers=AUTHORIZED)).status == 405
    answer = await ask("answer", body={"text": "one new thing"})
    assert await ask("review", body={"sentences": [answer | {"picked": True}]}) != [None]
    await ask("channel", 422, channel="unheard-of")
    assert await everything() == before


async def test_no_request_reaches_the_log(client, ask, caplog):
    caplog.set_level(logging.DEBUG, "aiohttp")
    await ask("sentence", 422, seed="private")
    await ask("answer", 422, body={"text": "private"})
    overlong = await client.get("/api/channels", headers={"Authorization": f"Bearer {TOKEN}" + "x" * 9_000})
    assert overlong.status == 400
    assert TOKEN not in caplog.text
    assert "private" not in caplog.text


async def test_health_follows_the_store_and_tells_nothing_of_it(tmp_path):
    with RedisServer(tmp_path / "redis") as redis:
        async with (
            await Store.open(Config(redis_url=redis.url)) as store,
            serving(store, ACCESS, 0) as port,
            aiohttp.ClientSession(f"http://127.0.0.1:{port}") as client,
        ):

            async def health():
                response = await client.get("/health")
                return response.status, await response.text()

            assert await health() == (200, "ok")
            redis.kill()
            assert await health() == (503, "The store cannot be reached.")
            assert (await client.get("/api/channels", headers=AUTHORIZED)).status == 503
            await asyncio.to_thread(redis.start)
            assert await health() == (200, "ok")


async def test_channels_come_largest_first_searched_and_paged(store, ask):
    for number in range(directory.PAGE_SIZE + 1):
        await teach(store, "hello", channel=Channel(key=f"console:small{number:02}"))
    await teach(store, "one two", "two three")

    first = await ask("channels")
    assert (first["total"], first["pages"], len(first["channels"])) == (27, 2, 25)
    assert (
        first["channels"][0].items() >= {"name": "general", "messages": 2, "words": 3, "authors": 1}.items()
    )
    assert [row["name"] for row in (await ask("channels", page=99))["channels"]] == ["small24", "small25"]
    assert [row["key"] for row in (await ask("channels", search="GENER"))["channels"]] == [GENERAL.key]


@pytest.mark.parametrize("search", ["#café-talk", "cafe", "CAFE\u0301 talk", "discord:7"])
async def test_a_channel_is_found_as_people_type_it(store, ask, search):
    await teach(store, "hello")
    await teach(store, "hello", channel=Channel(key="discord:7", name="Café-talk"))
    assert [row["name"] for row in (await ask("channels", search=search))["channels"]] == ["Café-talk"]


async def test_an_old_ranking_still_shows_present_counts_and_no_purged_channel(store, ask, monkeypatch):
    monkeypatch.setattr(directory, "RANKED_A_SECOND", 0.001)
    doomed = await teach(store, "bye", channel=Channel(key="console:doomed"))
    await teach(store, "one")
    await ask("channels")
    await teach(store, "two")
    await store.erasure.purge(doomed.channel)
    assert [(row["name"], row["messages"]) for row in (await ask("channels"))["channels"]] == [("general", 2)]


async def test_words_and_sentences_are_the_channels_or_one_persons(store, ask):
    await teach(store, "tea is good", "tea is hot")
    await teach(store, "coffee is better", by="bob")
    assert (await ask("words"))["top"][:2] == [["is", 3], ["tea", 2]]
    assert await ask("words", author="bob") == {
        "top": [["better", 1], ["coffee", 1], ["is", 1]],
        "person": {"id": "bob", "name": "Bob", "label": "bob", "messages": 1},
        "counted": 1,
    }
    assert "hot" in (await ask("sentence", seed="HOT!"))["text"]
    assert (await ask("sentence", author="bob"))["text"] == "coffee is better"


async def test_a_persons_messages_are_reused_and_every_change_shows_at_once(store, ask, monkeypatch):
    async def words():
        return [word for word, _ in (await ask("words", author="ann"))["top"]]

    reads, read = [], contents.excerpt
    monkeypatch.setattr(contents, "excerpt", lambda *arguments: reads.append(1) or read(*arguments))
    room = await teach(store, "tea")
    assert await words() == ["tea"]
    await teach(store, "coffee", by="bob")
    assert (await ask("sentence", author="ann"))["text"] == "tea"
    assert (await words(), len(reads)) == (["tea"], 1)

    await room.wipe()
    await teach(store, "milk")  # It gets the number that "tea" had.
    assert await words() == ["milk"]
    await teach(store, "secret")
    assert await words() == ["milk", "secret"]
    await room.erase(Selection(word="secret"))
    assert await words() == ["milk"]
    assert (await ask("sentence", author="ann"))["text"] == "milk"


async def test_people_are_offered_by_talkativeness_and_found_by_name_or_id(store, ask):
    await teach(store, "hi", by="17", name="Ann")
    await teach(store, "hi", "hi", by="18", name="Anna Lee")
    for id, name, messages in [("Cesarin", "Cesarin", 3), ("cesarin", "César", 1), ("9", "José Bjørn", 1)]:
        await teach(store, *["hi"] * messages, by=id, name=name)
    for search, ids in {
        "": ["Cesarin", "18", "9", "17", "cesarin"],
        "cesarin": ["cesarin", "Cesarin"],
        "Cesarin": ["Cesarin", "cesarin"],
        "cesar": ["cesarin", "Cesarin"],
        "bjorn JOSE": ["9"],
        "@ann": ["17", "18"],
        "a lee": ["18"],
        "17": ["17"],
        "*": [],
    }.items():
        assert [person["id"] for person in (await ask("people", body={"search": search}))["people"]] == ids


async def test_the_people_on_a_page_stay_in_a_busy_channel_until_they_are_outdone(store, ask, monkeypatch):
    async def offered(*listed):
        return [person["id"] for person in (await ask("people", body={"listed": listed}))["people"]]

    monkeypatch.setattr(people, "SHOWN", 2)
    monkeypatch.setattr(people, "RECENT_PAGES", 1)
    await teach(store, "hi", by="zoe")
    await teach(store, *["hi"] * 300, by="bob")
    await teach(store, "hi", by="al")
    assert await offered() == ["bob", "al"]
    assert await offered("zoe", "erased") == ["bob", "zoe"]


@pytest.mark.parametrize("mimic", ["off", "self"])
async def test_moderators_can_close_the_person_view(store, ask, mimic):
    room = await teach(store, "tea is good")
    assert await ask("people")
    await room.set("mimic", mimic)
    for question in ("people", "words", "sentence"):
        assert f"set mimic to {mimic}" in await ask(question, 422, author="ann")
    assert await ask("sentence")


async def test_the_graph_counts_each_neighbour_and_both_ends(store, ask):
    await teach(store, "I am fat", "I am fat", "I am hungry", "Am I\nhere I am")
    nobody = {"words": 0, "count": 0}
    assert await ask("graph", word="AM?") == {
        "word": "am",
        "changed": True,
        "apart": [],
        "total": 5,
        "counted": 5,
        "estimated": {"total": False, "edges": False},
        "before": {"words": [["i", 4]], "boundary": 1, "others": nobody},
        "after": {"words": [["fat", 2], ["hungry", 1], ["i", 1]], "boundary": 1, "others": nobody},
    }


@pytest.mark.parametrize("phrase", ["the", "in the"])
async def test_what_is_very_common_is_estimated_the_same_way_each_time(store, ask, phrase, monkeypatch):
    monkeypatch.setattr(uses, "MOST_PAGES", 100)
    await teach(store, *[f"in the {'end' if number % 4 else 'way'}" for number in range(14_000)])
    graph = await ask("graph", word=phrase)
    assert graph["estimated"] == {"total": phrase != "the", "edges": True}
    assert graph["counted"] < 13_000
    assert graph["total"] == pytest.approx(14_000, rel=0.01)
    assert dict(graph["after"]["words"]) == pytest.approx({"end": 10_500, "way": 3_500}, rel=0.05)
    assert await ask("graph", word=phrase) == graph


@pytest.mark.parametrize(
    "typed", [":D", ":d", ";P", "½", "こんにちは", "你好", "ha ha", "lol :d", "アイス クリーム"]
)
async def test_whatever_is_stored_can_be_explored_under_the_name_it_is_given(store, ask, typed):
    await teach(store, f"one {typed.upper()} two", "d p 1 2 は 好 ha")
    graph = await ask("graph", word=typed)
    assert (graph["before"]["words"], graph["after"]["words"]) == ([["one", 1]], [["two", 1]])
    assert await ask("graph", word=graph["word"]) == graph | {"changed": False}


async def test_what_is_blocked_or_withheld_cannot_be_walked_a_word_at_a_time(store, ask):
    await teach(store, "purple monkey dishwasher", "purple rain", "今日は雨")
    room = await plant(store, "ring +33 6 12 34 56 78")
    await room.block("purple monkey dishwasher", "今日は")
    for word, following in {"purple": [["rain", 1]], "monkey": [], "今": [], "12": []}.items():
        assert (await ask("graph", word=word))["after"]["words"] == following


async def test_a_link_that_is_no_longer_allowed_never_shows(store, ask):
    room = await teach(store, "see you")
    await room.set("links", "on")
    await teach(store, "see example.org")
    await room.set("links", "off")

    assert "example" not in str([await ask(question) for question in QUESTIONS])
    assert (await ask("graph", word="see"))["after"]["others"]["count"] == 1
    assert "not shown" in await ask("graph", 422, word="example.org")


async def test_blocked_words_and_phrases_never_show(store, ask):
    await teach(store, "darn", "oh darn's it", "oh well", "oh dear", name="Darn")
    room = await teach(store, "fine", by="bob", channel=GENERAL.model_copy(update={"name": "darn-talk"}))
    assert "darn" in str(await ask("words"))
    await room.block("darn")
    await room.block("oh dear")

    answers = [await ask(question, author=author) for question in QUESTIONS for author in ("", "ann")]
    assert "darn" not in str(answers).lower()
    after = (await ask("graph", word="oh"))["after"]
    assert (after["words"], after["others"]) == ([["well", 1]], {"words": 2, "count": 2})
    assert (await ask("graph", word="dear"))["before"]["words"] == []
    assert await ask("graph", 422, word="DARN") == await ask("sentence", 422, seed="darn")


@pytest.mark.parametrize(
    ("question", "parameters", "reason"),
    [
        ("channel", {"channel": "discord:2"}, "no such channel"),
        ("channel", {"channel": ""}, "A channel is a name"),
        ("channels", {"page": "-1"}, "whole number"),
        ("words", {"author": "nobody"}, "Nothing by that person"),
        ("sentence", {"seed": "zebra"}, "don't know the word"),
        ("sentence", {"seed": "x" * 301}, "300 characters at most"),
        ("graph", {"word": "zebra"}, "Nobody has said"),
        ("graph", {"word": "is tea"}, "Nobody has said"),
        ("graph", {"word": "\0"}, "Type a word"),
        ("answer", {"body": {"text": "x" * 4_001}}, "4,000 characters at most"),
        ("answer", {"body": {"text": "x" * 2_000_000}}, "too large"),
        ("review", {"body": {"sentences": [{"text": "tea", "sources": [[1]]}]}}, "malformed"),
    ],
)
async def test_a_bad_question_gets_a_sentence(store, ask, question, parameters, reason):
    await teach(store, "tea is good")
    assert reason in await ask(question, 422, **parameters)
