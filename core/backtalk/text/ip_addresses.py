"""Finding IP addresses that would lead to someone from anywhere on the internet."""

import re
from collections.abc import Iterator
from contextlib import suppress
from ipaddress import ip_address, ip_network

CANDIDATE = re.compile(
    r"(?<![0-9a-z.])(?<!version )(?:[0-9]{1,3}\.){3}[0-9]{1,3}(?!\.?[0-9])"
    r"|(?<![0-9a-z])[23][0-9a-f]{3}(?::[0-9a-f]{0,4}){1,6}:(?:[0-9a-f]{1,4}|(?<=::))(?![0-9a-z])",
    re.IGNORECASE,
)
"""Any address of version 4, and those of version 6 that begin as public ones do."""
_LOCAL = "0.0.0.0/8 10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.168.0.0/16 224.0.0.0/3"
LOCAL = list(map(ip_network, _LOCAL.split()))
"""These mean something else in every home. The last holds netmasks too."""


def public_ip_addresses(text: str) -> Iterator[tuple[int, int]]:
    """Where each one starts and ends."""
    for match in CANDIDATE.finditer(text):
        with suppress(ValueError):
            address = ip_address(match[0])
            if not any(address in network for network in LOCAL):
                yield match.span()
