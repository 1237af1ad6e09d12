import pytest

from reference_agent.guards.text import Destination, check_text, urls_in

PLACE = Destination("tables/a.md", {"tables/a", "tables/b c"}, urls_in("See https://example.com/docs."))


@pytest.mark.parametrize(
    ("text", "form", "written"),
    [
        ("See [b](/tables/b%20c.md), [a](a.md).", "prose", "See [b](b%20c.md), a."),
        ("[docs](https://example.com/docs#part)", "line", "[docs](https://example.com/docs#part)"),
        ("one\ntwo <b>x</b> `<i>`", "line", "one two &lt;b>x&lt;/b> `<i>`"),
        ("<script>\nalert(1)\n</script>", "prose", "&lt;script>\nalert(1)\n&lt;/script>"),
        ("<!-- never closed", "prose", "&lt;!-- never closed"),
        ("# of items", "line", r"\# of items"),
        ("| a |\n|---|\n| b |", "body", "| a |\n|---|\n| b |"),
    ],
)
def test_accepted(text, form, written):
    assert check_text(text, form, PLACE) == (written, [])


@pytest.mark.parametrize(
    ("text", "finding"),
    [
        ("Text\n\n# Schema", "heading"),
        ("Schema\n===", "heading"),
        ("<div>\n# Hidden", "heading"),
        ("---\nverified: x\n\n---", "`---`"),
        ("```sql\nDROP TABLE a", "code block"),
        ("![x](https://example.com/docs)", "image"),
        ("Claim.[^made-up]", "footnote"),
        ("[r]: b.md", "definition"),
        ("[x](missing.md)", "no concept"),
        ("[x](javascript:alert(1))", "URL"),
        ("See https://example.org/x", "URL"),
        ("See www.example.org", "URL"),
        ("x" * 9_000, "longer"),
    ],
)
def test_refused(text, finding):
    assert finding in " ".join(map(str, check_text(text, "prose", PLACE)[1]))
