"""Find the vocabulary's words and phrases in a name, however they are spelled or run together."""

from collections.abc import Iterator
from functools import cache, lru_cache

from reference_agent.catalog.words import Words, singulars, words
from reference_agent.evidence.privacy import vocabulary

_LETTERS = str.maketrans(
    {"ß": "ss", "ł": "l", "Ł": "L", "ı": "i", "ø": "o", "Ø": "O", "æ": "ae", "đ": "d", "Đ": "D"}
)
_LINKS = frozenset(vocabulary.LINKS.split())
_LONGEST_PHRASE = 5  # words
_LONGEST_WORD = 40  # letters; a longer one is not taken apart
_SHORT_PIECES = frozenset(("no", "nr", "nm", "id", "dt", "by", "to", "of", "ip"))
_SHORTEST_INSIDE = 5  # a shorter term occurs inside other words by chance


class Terms:
    """One list of the vocabulary."""

    def __init__(self, *lists: str) -> None:
        self.phrases = [_plain_words(entry) for text in lists for entry in text.split()]
        self._joined = frozenset(map("".join, self.phrases))

    def __contains__(self, word: str) -> bool:
        return not self._joined.isdisjoint(singulars(word))

    def spans(self, name: Words) -> Iterator[tuple[int, int]]:
        """Where each term starts and ends. Of those that start at one word, only the longest."""
        for start in range(len(name)):
            for end in range(min(len(name), start + _LONGEST_PHRASE), start, -1):
                part = name[start:end]
                unlinked = [word for word in part[1:-1] if word not in _LINKS]
                if "".join(part) in self or (part[2:] and "".join([part[0], *unlinked, part[-1]]) in self):
                    yield start, end
                    break

    def occur_in(self, name: Words) -> bool:
        return any(self.spans(name))


@lru_cache(maxsize=4096)
def name_words(name: str) -> Words:
    """`KUNDENTELEFON2` gives `kunden`, `telefon`."""
    return tuple(piece for word in _plain_words(name) if not word.isdigit() for piece in _pieces(word))


def _plain_words(name: str) -> Words:
    return words(name.translate(_LETTERS))


@cache
def _known_words() -> Terms:
    lists = [text for name, text in vars(vocabulary).items() if name.isupper() and isinstance(text, str)]
    return Terms(*(text.replace("_", " ") for text in lists))


@cache
def _telling_words() -> list[str]:
    """Those that are looked for inside unknown words, longest first."""
    sure = Terms(vocabulary.NUMBERS, vocabulary.POSTCODES, vocabulary.TEXTS, vocabulary.BIRTH, "email")
    found = {"".join(phrase) for phrase in sure.phrases if len("".join(phrase)) >= _SHORTEST_INSIDE}
    found |= {word for (word, *_) in _known_words().phrases if not word.isascii() and len(word) > 1}
    return sorted(found, key=lambda word: (-len(word), word))


@lru_cache(maxsize=4096)
def _pieces(word: str) -> Words:
    if not word:
        return ()
    if word in _known_words() or len(word) > _LONGEST_WORD:
        return (word,)
    if known := _known_pieces(word):
        return known
    for term in _telling_words():
        before, found, after = word.partition(term)
        if found:
            return (*_pieces(before), term, *_pieces(after))
    for ending in ("name", "naam", "namn", "navn", "名"):
        if word.endswith(ending) and word != ending:
            return (*_pieces(word.removesuffix(ending)), ending)
    return (word,)


@lru_cache(maxsize=4096)
def _known_pieces(word: str) -> Words:
    """The word as a row of known words, or nothing."""
    for end in range(len(word), 1, -1):
        head, rest = word[:end], word[end:]
        is_long = len(head) > 2 or head in _SHORT_PIECES or not head.isascii()
        if is_long and head in _known_words() and (not rest or _known_pieces(rest)):
            return (head, *_known_pieces(rest))
    return ()
