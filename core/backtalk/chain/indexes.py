"""Which bags a message is entered in. Learning adds these entries, and unlearning removes the same ones.

A bag lists message numbers in rising order, once for each occurrence, so a uniform draw from it is a
draw in proportion to frequency. Pairs and ids are too many to have a bag each. They share a fixed
number of bags by their hash, and each entry carries the rest of that hash as a tag.
"""

from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise
from struct import Struct

from backtalk.chain.record import Record

START = b"\n"

# All of these are part of the stored format.
PAGE = 126  # Entries to a page; its bytes just fill one of the allocator's size classes.
BLOCK = 64  # Consecutive messages to a bag of times.
MODULUS = 1_073_741_789
PAIR_BAGS = 40_009
ID_BAGS = 16_411

NUMBER = Struct("<I")
TAGGED = Struct("<IH")
TIMED = Struct("<Id")
SHORT = Struct("<H")

Bags = dict[bytes, list[bytes]]


def place(text: bytes, bags: int) -> tuple[int, int]:
    """The tag and the bag of a pair or an id."""
    return divmod(int.from_bytes(text) % MODULUS, bags)


def entries(records: Iterable[tuple[int, Record]]) -> dict[str, tuple[list[bytes], list[bytes]]]:
    """For each index, the bags that some numbered records belong in, and their packed entries for each."""
    words: Bags = defaultdict(list)
    authors: Bags = defaultdict(list)
    threads: Bags = defaultdict(list)
    pairs: dict[int, list[bytes]] = defaultdict(list)
    ids: dict[int, list[bytes]] = defaultdict(list)
    tagged = TAGGED.pack
    for number, record in records:
        entry = NUMBER.pack(number)
        for sentence in record.words.split(START)[1:]:
            words[START].append(entry)
            spoken = sentence.split()
            for word in spoken:
                words[word].append(entry)
            for pair in map(b" ".join, pairwise(spoken)):
                tag, bag = place(pair, PAIR_BAGS)
                pairs[bag].append(tagged(number, tag))
        for known_as in (record.id, *record.edit_ids):
            tag, bag = place(known_as.encode(), ID_BAGS)
            ids[bag].append(tagged(number, tag))
        if record.author:
            authors[record.author.encode()].append(entry)
        if record.thread:
            threads[record.thread.encode()].append(entry)
    named = {"words": words, "authors": authors, "threads": threads}
    hashed = {"pairs": pairs, "ids": ids}
    return {index: (list(bags), _joined(bags.values())) for index, bags in named.items()} | {
        index: (list(map(SHORT.pack, bags)), _joined(bags.values())) for index, bags in hashed.items()
    }


def numbers_in(packed: bytes) -> tuple[int, ...]:
    """The message numbers in a bag of words, authors or threads."""
    return Struct(f"<{len(packed) // NUMBER.size}I").unpack(packed)


def _joined(bags: Iterable[list[bytes]]) -> list[bytes]:
    return list(map(b"".join, bags))
