"""The telling words of a question or a name."""

import re
from functools import lru_cache

from reference_agent.catalog.dialect import word_set
from reference_agent.catalog.words import singular, split_words

FILLERS = word_set("""
    a about after all also an and any are as at average be been before between both but by can count did do
    does each every find for from get give had has have highest how i if in into is it its largest least
    list lowest many me more most much my no not number of on only or our over overall per same show so some
    sum tell than that the their them then there these they this those to top total under us was we were
    what when where which who whose why will with without would you
""")


@lru_cache(maxsize=4096)  # the same names and values recur in table after table
def stems(text: str) -> frozenset[str]:
    """Its words but for the fillers, each cut so that a plural equals its singular."""
    return frozenset(stem(word) for word in split_words(text) if word not in FILLERS)


def stem(word: str) -> str:
    return re.sub(r"(?<=\w{3})(ing|ed|[ey])$", "", singular(word))
