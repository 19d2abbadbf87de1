"""Finding API keys and tokens: by their issuer's prefix, by their label, or by how random they look."""

import re
from collections.abc import Iterator

SHORTEST = 16
RUN = re.compile(rf"[A-Za-z0-9](?:[0-9]{{7,9}}:|)[A-Za-z0-9_+/.-]{{{SHORTEST - 2},}}[A-Za-z0-9]=*")
ISSUED = re.compile(
    r"(?<![a-z0-9])(?:(?:[sr]k-|[spr]k_(?:live|test)_|whsec_|gh[opsur]_|github_pat_|glpat-|xox[a-z]-|xapp-|hf_|npm_"
    r"|pypi-|syt_|gsk_|sg\.|ya29\.)(?=[\w.-]{0,40}?(?:[0-9]|[a-z]{16}))[\w.-]{13}"
    r"|a[ks]ia[a-z0-9]{16}\b|aiza[\w-]{30}|eyj[\w-]{10,400}+\.|[0-9]{8,10}:aa[\w-]{30})",
    re.IGNORECASE | re.ASCII,
)
LABEL = re.compile(r"(?:key|token|secret|password|bearer)(?: is)?[\"'`]? ?[:= ] ?[\"'`]?\Z", re.IGNORECASE)
LETTERS_AND_DIGITS = re.compile(r"(?=[A-Za-z0-9]{12})(?:[A-Za-z]{1,12}[0-9]|[0-9]{1,12}[A-Za-z])")
HEXADECIMAL = re.compile(r"(?<![0-9A-Za-z])(?=[0-9-]{0,31}[a-f])(?=[a-f-]{0,31}[0-9])[0-9a-f-]{32}")
CHANGE = re.compile(r"[a-z](?=[A-Z0-9])|[A-Z](?=[0-9])|[0-9](?=[A-Za-z])")
SECRET_LINK = re.compile(
    r"//[^/:@]{1,99}:[^/@]{1,99}@|/webhooks/[0-9]|hooks\.slack\.com/"
    r"|(?:key|token|secret|password|signature)=[^&]{8}|mail=[^&@%]{1,64}(?:@|%40)",
    re.IGNORECASE,
)


def credentials(text: str) -> Iterator[tuple[int, int]]:
    for match in RUN.finditer(text):
        run, start = match[0], match.start()
        labelled = LABEL.search(text, max(start - 20, 0), start) and LETTERS_AND_DIGITS.search(run)
        if labelled or ISSUED.search(run) or _looks_random(run):
            yield match.span()


def holds_credentials(link: str) -> bool:
    """Random ids are usual in links, so here looks alone do not count."""
    return bool(SECRET_LINK.search(link) or ISSUED.search(link))


def _looks_random(run: str) -> bool:
    """Names change between small letters, capitals and digits once a word, and keys all the time."""
    changeable = len(run) >= 20 and 6 * len(CHANGE.findall(run)) >= len(run)
    return bool(HEXADECIMAL.search(run) or (changeable and LETTERS_AND_DIGITS.search(run)))
