"""The servers that a store's URL names. A cluster's may list several, as `redis://one:6379,two:6379`."""

import re
from urllib.parse import urlsplit

_NEXT_URL = re.compile(r",\s*(?=rediss?://)")
_URL = re.compile(r"(?P<opening>\w+://(?:[^/?#]*@)?)(?P<hosts>[^/?#]*)(?P<rest>.*)")


def server_urls(listed: str) -> list[str]:
    """One URL for each server. Raises `ValueError` if it is no URL."""
    urls = []
    for url in _NEXT_URL.split(listed):
        if not (parts := _URL.fullmatch(url)):
            raise ValueError("It is not a URL.")
        hosts = parts["hosts"].rstrip(", ").split(",")
        urls += [parts["opening"] + host.strip() + parts["rest"] for host in hosts]
    return urls


def shown(urls: list[str]) -> str:
    """The servers as one URL, without the user name, password and options."""
    parts = list(map(urlsplit, urls))
    hosts = ",".join(part.netloc.rpartition("@")[2] for part in parts)
    return f"{parts[0].scheme}://{hosts}{parts[0].path}"
