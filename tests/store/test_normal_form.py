import pytest

from reference_agent.store.normal_form import normal_form
from reference_agent.store.ownership import digest


@pytest.mark.parametrize(
    ("written", "formatted"),  # as prettier and mdformat do it
    [
        ("*a* and __b__", "_a_ and **b**"),
        (r"2*3 &lt;b> \[z\] \ a\_\_b", r"2\*3 \<b> [z] \\ a__b"),
        ("one  \ntwo times 3.", "one\\\ntwo times\r\n3\\."),
        ("1) a\n2) b\n\n* c\n    * d", "1. a\n1. b\n\n- c\n  - d"),
        ("[注文](注文.md)", "[注文](%E6%B3%A8%E6%96%87.md)"),
        ("`` a`b `` and `x = y`", "``a`b`` and `x =\n  y`"),
        ("|a|b|\n|---|---|", "| a   | b |\n| :-- | - |"),
        ("```sql\nSELECT 1\n```", "```sql\r\nSELECT 1 \r\n```"),
    ],
)
def test_formatting_is_no_edit(written, formatted):
    assert normal_form(written) == normal_form(formatted)


@pytest.mark.parametrize(
    ("written", "edited"),
    [
        ("never", "**never**"),
        ("[a](a.md)", "[a](b.md)"),
        ("One. Two.", "One.\n\nTwo."),
        ("`LIKE 'a_b'`", r"`LIKE 'a\_b'`"),
        ("```sql\nSELECT a\n+ b\n```", "```sql\nSELECT a\n- b\n```"),
        ("```sql\nSELECT a,\nb\n```", "```sql\nSELECT a,\n  b\n```"),
    ],
)
def test_a_small_edit_counts(written, edited):
    assert normal_form(written) != normal_form(edited)


def test_the_hashes_in_existing_bundles_stay_true():
    text = "A _b_ \\* &lt; `c`\n\nD\n\n* e\n2) f\n\n|g|\n|--|\n\n```sql\nSELECT  1\n```"
    assert digest(text) == "f3a9c4fc3272"
