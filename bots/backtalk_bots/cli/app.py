"""The subcommands' names, options and help."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from backtalk_bots.cli.options import AnyChannel, Author, Everywhere
from backtalk_bots.cli.running import with_store
from backtalk_bots.cli.say import say

app = Typer(
    help="A chat bot that learns how each channel talks, and talks back.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"backtalk {version('backtalk')}")
        raise Exit


@app.callback()
def options(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


@app.command()
def chat(
    channel: AnyChannel = None,
    user: Annotated[str, Option("--as", metavar="USER", help="Who you are.")] = "you",
    demo: Annotated[bool, Option("--demo", help="Start from made-up sample chat.")] = False,
    guide: Annotated[bool, Option("--guide", help="Have a small language model steer the answers.")] = False,
) -> None:
    """Chat with the bot in the terminal."""
    from backtalk_bots.cli.chat import chat, turn_guide_on

    if guide:
        turn_guide_on()
    with_store(chat, channel, user, demo)


@app.command("import")
def import_(
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="Files, folders, or - for a live stream.")],
    channel: AnyChannel = None,
    merge: Annotated[bool, Option("--merge", help="Put exports of several channels into one.")] = False,
) -> None:
    """Learn chat exports, JSON Lines or plain text."""
    from backtalk_bots.importing import import_paths
    from backtalk_bots.importing.pool import second_process

    with second_process() as pool:
        with_store(import_paths, paths, channel, merge, pool)


@app.command()
def export(channel: AnyChannel = None, user: Author = None, everywhere: Everywhere = False) -> None:
    """Write a channel's messages, or all that is held of one person, as JSON Lines that import reads."""
    from backtalk_bots.cli.channels import export

    with_store(export, channel, user, everywhere)


app.command()(say)


@app.command()
def stats(
    channel: AnyChannel = None, json: Annotated[bool, Option("--json", help="Print JSON.")] = False
) -> None:
    """Count what a channel holds, and list the others."""
    from backtalk_bots.cli.channels import stats

    with_store(stats, channel, json)


@app.command()
def forget(
    channel: AnyChannel = None,
    user: Author = None,
    everywhere: Everywhere = False,
    optout: Annotated[bool, Option("--optout", help="With --all: never learn from them again.")] = False,
    yes: Annotated[bool, Option("--yes", help="Do not ask.")] = False,
) -> None:
    """Erase a channel's chain, or one person's messages in it or everywhere."""
    from backtalk_bots.cli.channels import forget

    with_store(forget, channel, user, everywhere, optout, yes)


@app.command()
def bluesky(
    lang: Annotated[
        str | None, Option(metavar="CODE", help="Everyone's posts in this language. Default: en.")
    ] = None,
    users: Annotated[
        list[str] | None, Option("--user", metavar="HANDLE", help="This person's posts, past and live.")
    ] = None,
) -> None:
    """Learn Bluesky's live public feed. It only reads."""
    from backtalk_bots.cli.platforms import serve

    serve("bluesky", language=lang, people=users or ())


@app.command()
def web(
    port: Annotated[int, Option(metavar="N", min=0, max=65_535, help="0 picks a free one.")] = 8765,
) -> None:
    """Serve the dashboard."""
    from backtalk_bots.web.access import Access
    from backtalk_bots.web.server import serve

    with_store(serve, Access.load(), port)


@app.command()
def doctor(
    verify: Annotated[bool, Option("--verify", help="Check each chain against its messages.")] = False,
    repair: Annotated[bool, Option("--repair", help="Verify, and rebuild whatever is damaged.")] = False,
    channel: AnyChannel = None,
) -> None:
    """Check the store and each configured platform."""
    from backtalk_bots.cli.doctor import doctor
    from backtalk_bots.cli.running import run

    run(doctor(verify, repair, channel))


@app.command()
def backup(
    file: Annotated[Path, Argument(help="Where to write it; - is standard output.")] = Path("-"),
) -> None:
    """Copy every channel, with its settings, and all opt-outs."""
    from backtalk_bots.cli.backups import backup

    with_store(backup, file)


@app.command()
def restore(
    file: Annotated[Path, Argument(help="A backup, or - for standard input.")],
    replace: Annotated[
        bool, Option("--replace", help="Overwrite its channels, apart from stricter rules.")
    ] = False,
) -> None:
    """Bring a backup back, into this store or another."""
    from backtalk_bots.cli.backups import restore

    with_store(restore, file, replace)


def add_platforms(first_arguments: Sequence[str]) -> None:
    """Give each installed adapter a subcommand. Finding them is slow, so other subcommands skip it."""
    taken = {one.name or one.callback.__name__ for one in app.registered_commands if one.callback}
    if taken.intersection(first_arguments):
        return
    from backtalk_bots.cli.platforms import installed, serve

    def add(name: str) -> None:
        app.command(name, help=f"Run the bot with the {name} adapter.")(lambda: serve(name))

    for name in sorted(installed().keys() - taken):
        add(name)
