"""WhatsApp's and IRC's logs. The chats and their phone numbers are made up."""

from datetime import UTC, datetime

import pytest

from backtalk_adapters.archives.archive import Skipped
from backtalk_adapters.archives.recognise import recognise
from backtalk_adapters.archives.sources import find_sources
from backtalk_adapters.archives.text import Text
from tests.adapters.archives.samples import messages, said_by, skipped, texts

IOS = """\
[25/03/24, 09:15:00] Tea: \u200eMessages and calls are end-to-end encrypted.
[25/03/24, 09:15:01] \u200eAda added \u202a+1 555 010 0199\u202c
[25/03/24, 09:15:02] ~\u202fAda: note: two
lines
\u200e[25/03/24, 09:15:03] Bo: \u200eimage omitted
\u200e[25/03/24, 09:15:04] Bo: my cat \u200e<attached: 01-PHOTO.jpg>
\u200e[25/03/24, 09:15:05] Bo: Plan.pdf • \u200e2 pages \u200edocument omitted
[25/03/24, 09:15:06] Bo: \u200eThis message was deleted.
[25/03/24, 09:15:07] Bo: ask @\u2068~Ada\u2069 \u200e<This message was edited>
"""
ANDROID = """\
3/25/24, 9:15 AM - Messages and calls are end-to-end encrypted.
3/25/24, 9:15 AM - Ada changed the subject to "Tea: the sequel"
3/25/24, 9:15 AM - Ada: note: two
lines
3/25/24, 9:15 AM - Bo: <Medien ausgeschlossen>
3/25/24, 9:15 AM - Bo: IMG-20240325-WA0001.jpg (file attached)
my cat
3/25/24, 9:15 AM - Bo: null
3/25/24, 9:15 AM - Bo: This message was deleted
3/25/24, 9:15 AM - Bo: ask Ada <This message was edited>
"""


@pytest.mark.parametrize("chat", [IOS, ANDROID], ids=["ios", "android"])
def test_whatsapp(save, chat):
    assert said_by(save(chat)) == [("Ada", "note: two\nlines"), ("Bo", "my cat"), ("Bo", "ask Ada")]
    assert skipped(save(chat)) == [Skipped.SYSTEM] * 2 + [Skipped.NO_TEXT] * 2 + [Skipped.DELETED]


@pytest.mark.parametrize(
    "stamp",
    [
        "[25/03/2024, 9:15:00\u202fpm]",
        "[25.03.24, 21:15:00]",
        "[2024/3/25 下午9:15:00]",
        "[25-03-2024 21:15:00]",
        "25/3/24, 9:15 p.\xa0m. -",
        "25.03.24, 9:15 abends -",
        "25/03/24 21.15 -",
        "25/03/2024 à 21:15 -",
        "25.3.2024 klo 21.15 -",
        "25/03/2024 21:15:",
        "3/25/24, 9:15:00 PM:",
        "2024-03-25 21 h 15 -",
        "[25/03/2024, 21 h 15 min 00 s]",
        "2024. 3. 25. 오후 9:15 -",
        "\u200f٢٥\u200f/٣\u200f/٢٠٢٤، ٩:١٥ م -",
    ],
)
def test_whatsapp_dates_follow_the_phone(save, stamp):
    [message] = messages(save(f"{stamp} Ada: hi\n"))
    assert (message.text, message.time) == ("hi", datetime(2024, 3, 25, 21, 15, tzinfo=UTC))


@pytest.mark.parametrize(
    ("dates", "month", "noted"),
    [(["03/02/24", "02/03/24"], 2, False), (["03/02/24", "04/01/24"], 3, False), (["03/02/24"], 2, True)],
)
def test_the_order_of_a_chat_settles_its_dates_or_the_summary_says_how_they_were_read(
    save, dates, month, noted
):
    path = save("".join(f"[{date}, 09:15:02] Ada: hi\n" for date in dates))
    text = Text(find_sources(path)[0])
    assert ("read as day/month" in next(recognise(text).archives(text)).caveat) == noted
    assert messages(path)[0].time.month == month


def test_a_later_whatsapp_export_keeps_its_ids(save):
    def ids(name, *dates):
        return [one.id for one in messages(save("".join(f"[{date}, 09:15] {name}: hi\n" for date in dates)))]

    # By then the number is a contact, the start has rolled off, and the month turns out to come first.
    assert ids("+1 555 010 0199", "03/01/24", "03/02/24")[1] == ids("Ada", "03/02/24", "03/25/24")[0]


@pytest.mark.parametrize(
    "line",
    [
        "[03/02/24, 09:15:02] {number}: ask @1555010{last} or @\u2068{number}\u2069",
        "03/02/24, 09:15 - \u202a{number}\u202c: ask someone",
        "03/02/24, 09:15 - Plumber {number}: ask someone",
        "09:15 <1555010{last}> ask someone",
    ],
)
def test_nothing_that_is_stored_depends_on_a_phone_number(save, line):
    def chat(*ends):
        lines = (line.format(number=f"+1 (555) 010\u2011{last}", last=last) for last in ends)
        return messages(save("\n".join(lines)))

    one, other, again = chat("0199", "0123", "0199")
    assert one.author == again.author != other.author
    assert [one, other, again] == chat("0155", "0166", "0155")
    assert "555" not in one.text + one.author.name


def test_a_number_in_a_message_cannot_be_worked_out_from_its_id(save):
    ids = {messages(save(f"[25/03/24, 09:15] Ada: call 555 010 {end}"))[0].id for end in ("0199", "0123")}
    assert len(ids) == 1


@pytest.mark.parametrize(
    "notice",
    [
        "Este mensaje fue eliminado",
        "Вы удалили данное сообщение",
        "Live-Standort wird geteilt.",
        "Appel vidéo manqué",
        "ENCUESTA:\n¿Té?\nOPCIÓN: sí (2 votos)\nOPCIÓN: no (1 voto)",
        "ОПРОС:\nЧай?\nВАРИАНТ ОТВЕТА: да (голосов: 2)",
        "SONDAGE :\nDu thé ?\nOPTION : oui (0 vote)",
    ],
)
def test_androids_notices_in_other_languages(save, notice):
    assert texts(save(f"25/03/24, 21:15 - Ada: {notice}\n25/03/24, 21:16 - Bo: tea\n")) == ["tea"]


@pytest.mark.parametrize(
    "marker",
    [
        "Se editó este mensaje.",
        "Mensagem editada",
        "Bu mesaj düzenlendi",
        "Сообщение изменено",
        "此消息已编辑",
    ],
)
def test_the_edit_marker_in_other_languages(save, marker):
    assert texts(save(f"25/03/24, 21:15 - Ada: tea <{marker}>\n")) == ["tea"]


@pytest.mark.parametrize(
    "said",
    [
        "press <Enter>",
        "ask <your name here>",
        "Shop:\nrye\neggs: large (12)",
        "it said\n21/03/24 18:01: Bo: hi",
    ],
)
def test_talk_that_is_like_a_notice_or_a_stamp(save, said):
    assert texts(save(f"25/03/24, 21:15 - Ada: {said}\n25/03/24, 21:16 - Bo: tea\n")) == [said, "tea"]


@pytest.mark.parametrize(
    ("line", "platform"),
    [
        ("[2024-03-25 21:15] Ada: hi", "log"),
        ("[2024-03-25 21:15:00 UTC] Ada: hi", "log"),
        ("[2024-03-25 21:15:00] Ada: hi \u200e<Meddelandet har redigerats>", "whatsapp"),
    ],
    ids=["signal", "twitch", "a swedish iphone"],
)
def test_other_programs_logs_are_not_called_whatsapp(save, line, platform):
    text = Text(find_sources(save(line))[0])
    assert ("WhatsApp" in next(recognise(text).archives(text)).caveat) == (platform == "whatsapp")
    assert [(one.author.id, one.text) for one in messages(save(line))] == [(f"{platform}:Ada", "hi")]


IRSSI = """\
--- Log opened Mon Mar 25 23:58:00 2024
23:58 -!- bo [~bo@host] has joined #tea
23:59 <@ada> who took the \x02\x0304,12ladder\x0f
23:59  * bo waves
--- Day changed Tue Mar 26 2024
00:01 < bo> ada: not me
"""
ZNC = """\
[23:58:00] *** Joins: bo (~bo@host)
[23:59:00] <ada> who took the ladder
[23:59:30] * bo waves
[23:59:40] -ChanServ- Topic: tea
[00:01:00] <bridge> [tea] <bo> ada: not me
"""
WEECHAT = """\
2024-03-25 23:58:00\t-->\tbo (~bo@host) has joined #tea
2024-03-25 23:59:00\t@ada\twho took the ladder
2024-03-25 23:59:30\t *\tbo waves
2024-03-25 23:59:40\t--\tNotice(cy): tea
2024-03-26 00:01:00\tbo\tada: not me
"""


@pytest.mark.parametrize(
    ("log", "name"),
    [(IRSSI, "#tea.log"), (ZNC, "#tea_20240325.log"), (ZNC, "2024/03/25.log"), (WEECHAT, "tea.weechatlog")],
    ids=["irssi", "znc", "folders", "weechat"],
)
def test_irc(save, log, name):
    assert [(one.author.id, one.text, f"{one.time:%F %R}") for one in messages(save(log, name))] == [
        ("irc:ada", "who took the ladder", "2024-03-25 23:59"),
        ("irc:bo", "ada: not me", "2024-03-26 00:01"),
    ]
    assert skipped(save(log, name)).count(Skipped.ACTION) == 1


@pytest.mark.parametrize(
    "line", ["[10:00:05] <{}> {}", "[25/03/2024 10:00] <   {}> {}", "2024-03-25 10:00:05\t{}\t{}"]
)
@pytest.mark.parametrize("name", ["Ben Oak", "Ben <3"])
def test_an_irc_name_may_have_spaces(save, line, name):
    path = save(line.format(name, "say: 2 > 1") + "\n[10:00:06] <-- bo quit (a> b)\n")
    assert (said_by(path), skipped(path)) == ([(name, "say: 2 > 1")], [Skipped.SYSTEM])


def test_an_irc_log_with_no_date_invents_none(save):
    [message] = messages(save("09:15 < ada> who took the ladder\n"))
    assert (message.author.name, message.text, message.time) == ("ada", "who took the ladder", None)


def test_an_irc_line_in_another_encoding_costs_only_itself(save):
    path = save("09:15 < ada> déjà vu\n".encode() * 5000 + b"09:16 < bo> caf\xe9\n09:17 < bo> tea\n")
    assert (texts(path)[-2:], skipped(path)) == (["déjà vu", "tea"], [Skipped.GARBLED])
