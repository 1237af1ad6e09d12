"""Text as the search index sees it: no case, no accents, identifiers split, unspaced scripts in pairs."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby

from Stemmer import Stemmer

from reference_agent.catalog.dialect import word_set
from reference_agent.catalog.words import HUMP, split_words, without_accents

TOKENIZER = "porter unicode61 remove_diacritics 0 categories 'L* N* M*'"
MAX_TERMS = 32

# Thai, kana, Han and Hangul. SQLite would take a whole run of them for one word.
_SIGN = "[\u0e01-\u0e4e\u3005\u3041-\u3096\u30a1-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3\U00020000-\U0003134f]"
_UNSPACED = re.compile(f"({_SIGN}{_SIGN}*)")  # with `+`, Python would try a match at every character
_STROKES = {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"}
# A word from its first inner capital on. Most words have none, and a search for one character is quick.
_FROM_A_CAPITAL = re.compile(r"[A-Z\u00c6-\u042f](?<=\w.)\w*")
_LONGEST_UNSPACED_WORD = 4
_IRREGULAR = {
    "people": "person",
    "children": "child",
    "men": "man",
    "women": "woman",
    "analyses": "analysis",
    "diagnoses": "diagnosis",
}
FILLERS = word_set("""
    a about after all also an and any are as at average be been before between both but by can count did do
    does each every find for from get give had has have highest how i if in into is it its largest least
    list lowest many me more most much my no not number of on only or our over overall per same show so some
    sum tell than that the their them then there these they this those to top total under us was we were
    what when where which who whose why will with without would you
""")


@dataclass(frozen=True)
class SearchTerm:
    """One word or identifier of a query, as FTS5 expressions."""

    exact: str
    loose: str
    words: tuple[str, ...]  # folded


def fold(text: str) -> str:
    return _lower(without_accents(text))


@lru_cache(maxsize=4096)  # the same names and values recur in table after table
def stems(text: str) -> frozenset[str]:
    """Of its words but for the fillers."""
    return frozenset(stem(word) for word in split_words(text) if word not in FILLERS)


@lru_cache(maxsize=2**14)
def phrase(text: str) -> str:
    """The stems of all its words, in order: `order date` for `OrderDates`."""
    return " ".join(map(stem, split_words(text)))


@lru_cache(maxsize=2**14)
def stem(word: str) -> str:
    """By Snowball's rules for English. A stemmer has state, so threads may not share one."""
    return str(Stemmer("english", 0).stemWord(_IRREGULAR.get(word, word)))


def indexed(text: str) -> str:
    """`OrderDate` is found as `order date` and as `orderdate`; `注文書` as `注文`, `文書` and `書`."""
    text = without_accents(text)
    whole: list[str] = []

    def split(ending: re.Match[str]) -> str:
        start = ending.start()
        while start and (text[start - 1].isalnum() or text[start - 1] == "_"):
            start -= 1
        spaced, humps = HUMP.subn(" ", text[start : ending.end()])
        if humps:
            whole.append(text[start : ending.end()])
        return spaced[ending.start() - start :]

    text = _lower(" ".join([_FROM_A_CAPITAL.sub(split, text), *whole]))
    if text.isascii():
        return text
    return _UNSPACED.sub(lambda run: f" {' '.join(_pairs(run[0]))} {run[0][-1]} ", text)


def indexed_names(*names: str) -> str:
    """Each name after a marker word, by which `whole_name` matches the whole name and no longer one."""
    return " ".join(f"{_mark(_words(name))} {name}" for name in dict.fromkeys(map(indexed, names)))


def whole_name(query: str) -> str:
    words = _words(indexed(query))
    return f'"{_mark(words)} {" ".join(words)}"'


def terms(query: str) -> list[SearchTerm]:
    """Punctuation only separates words, so nothing in a query is an operator."""
    pieces = _UNSPACED.sub(r" \1 ", without_accents(query)).split()
    found = (_unspaced_term(piece) if _UNSPACED.match(piece) else _spaced_term(piece) for piece in pieces)
    return list(dict.fromkeys(term for term in found if term.words))[:MAX_TERMS]


def _mark(words: list[str]) -> str:
    """A name's initials: they tell its length, survive stemming, and are rare enough to look up quickly."""
    return f"0name{''.join(word[0] for word in words)}0"


def _spaced_term(piece: str) -> SearchTerm:
    words, whole = _words(HUMP.sub(" ", piece)), _words(piece)
    unsplit = f' OR "{" ".join(whole)}"' if whole != words else ""
    each = " AND ".join(f'"{word}"' for word in words)
    return SearchTerm(f'("{" ".join(words)}"{unsplit})', f"({each}{unsplit})", tuple(words))


def _unspaced_term(run: str) -> SearchTerm:
    pairs = _pairs(run)[:MAX_TERMS]
    exact = f'"{" ".join(pairs)}"' if pairs else f'"{run}" *'
    if len(run) <= _LONGEST_UNSPACED_WORD:
        return SearchTerm(exact, exact, (run,))
    return SearchTerm(exact, "(" + " OR ".join(f'"{pair}"' for pair in pairs) + ")", tuple(pairs))


def _words(text: str) -> list[str]:
    runs = groupby(_lower(text), lambda character: unicodedata.category(character)[0] in "LNM")
    return ["".join(run) for is_word, run in runs if is_word][:MAX_TERMS]


def _pairs(run: str) -> list[str]:
    return [run[at : at + 2] for at in range(len(run) - 1)]


def _lower(text: str) -> str:
    if text.isascii():
        return text.lower()
    text = text.casefold()
    for letter, plain in _STROKES.items():  # several times quicker than `translate`
        text = text.replace(letter, plain)
    return text
