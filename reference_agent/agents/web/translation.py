"""Which words of a page may mean a name that is in another language."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

from reference_agent.catalog.words import singulars, split_words

_LONGEST_ENDING = 2  # letters by which a plural or a case may lengthen a word
_SHORTEST_STEM = 4
_COGNATE = 6  # first letters that related words share, as `transaction` and `transakcja` do


def subjects_of(texts: Iterable[str]) -> set[str]:
    """Each is a line of the glossary, or the beginning of a long word."""
    text, (glossary, unspaced) = "\n".join(texts), _glossary()
    found = {subject for word in unspaced if word in text for subject in glossary[word]}
    for word in set(split_words(text)):
        stems = (word[:-cut] for cut in range(1, _LONGEST_ENDING + 1) if len(word) - cut >= _SHORTEST_STEM)
        if known := next(filter(None, map(glossary.get, (*singulars(word), *stems))), None):
            found.update(known)
        elif len(word) >= _COGNATE:
            found.add(word[:_COGNATE].replace("k", "c").replace("z", "c"))
    return found


@cache
def _glossary() -> tuple[dict[str, list[str]], list[str]]:
    """The subjects of each word, and the words of scripts without spaces. A line has one subject's words."""
    subjects, unspaced = defaultdict(list), []
    for line in (files(__package__) / "subjects.txt").read_text(encoding="utf-8").splitlines():
        for word in line.split():
            subject = f"={line.partition(' ')[0]}"
            if word[0] >= "\u3040":
                unspaced.append(word)
                subjects[word].append(subject)
            else:
                spelled = "".join(split_words(word))
                # Russian replaces a word's last vowel, where the others add to it.
                subjects[spelled if spelled.isascii() else spelled.rstrip("аяе")].append(subject)
    return dict(subjects), unspaced
