import random

import pytest

from reference_agent.documents.pages.value_lists import listed_values
from reference_agent.guards.quotes import Quotable

PAGE = """
# Terms
> A **large** order has `amount > 1.5`,
> see [the rules](https://docs.test/rules "Rules").

| Column | Meaning |
| --- | --- |
| order\\_id | The customer’s order &amp; its <b>number</b> |
| fee | Net. In USD. |
| n | 0 |

1. First pack it.
2. Then ship it.

Rates are [yearly][1] ones.[^tax] They compound.

金額は円単位です。
"""


@pytest.mark.parametrize(
    ("quote", "holds"),
    [
        ("A large order has amount > 1.5, see the rules.", True),
        ("order_id: the customer's order & its number", True),
        ("First pack it. Then ship it.", True),
        ("1. First pack it. 2. Then ship it.", True),
        ("円単位です", True),
        ("order has amount < 1.5", False),
        ("order has amount > 15", False),
        ("order has amount > -1.5", False),
        ("A large order ... see the rules", False),
        ("Rates are yearly ones. They compound.", True),
        ("In USD.", True),
        ("fee", True),
        ("n | 0", True),
        ("USD", False),
        ("order", False),
        ("**...** --- | |", False),
        ("", False),
    ],
)
def test_a_quote_is_matched_with_whitespace_and_markup_aside(quote, holds):
    assert (Quotable(PAGE).problems(quote) == []) is holds


def test_any_run_of_words_is_a_quote_and_no_run_with_a_word_changed():
    chance = random.Random(4)
    for _ in range(200):
        words = [f"word{number}x" for number in range(30)]
        marked = (chance.choice(["{}", "**{}**", "`{}`", "[{}](a.md)", "| {} |"]).format(w) for w in words)
        page = Quotable("".join(word + chance.choice([" ", "\n", "\n\n* "]) for word in marked))
        start = chance.randrange(25)
        quote = words[start : start + 5]
        assert page.problems(" ".join(quote)) == []
        quote[chance.randrange(5)] = "other"
        assert page.problems(" ".join(quote))


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("| Code | Meaning |\n|---|---|\n| `N` | New |\n| P | Paid |", ("N", "P")),
        ("- **new**: just made\n- paid - in full\n- in transit (by road)", ("new", "paid", "in transit")),
        ("One of `a`, `b` (rare) or `c`. See `d`.", ("a", "b", "c")),
        ("The values are 'Y' and 'N'.", ("Y", "N")),
        ("An airport, such as JFK or LGA.", ()),
        ("It is one of the most used columns, and never empty.", ()),
        ("Either the buyer or the seller.", ()),
    ],
)
def test_the_values_that_a_text_lists(text, values):
    assert listed_values(text) == values
