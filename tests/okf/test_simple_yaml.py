"""The quick reader gives what the full parser gives, or nothing."""

import random

import pytest

from reference_agent.okf import simple_yaml, yaml12
from reference_agent.okf.document import Document

VALUES = [
    *(
        "",
        "",
        "",
        "x",
        "two words ",
        "1",
        "1.10",
        "-3",
        "null",
        "~",
        "true",
        "é\u00a0",
        "a: b",
        "a:",
        "a:b",
        "a #c",
        "a#c",
    ),
    *(
        "'q'",
        "'it''s'",
        "''",
        '"a: #b"',
        '"\\n"',
        "'open",
        "'a' b",
        "'a' # c",
        "- x",
        "-",
        "? x",
        "&a x",
        "*a",
        "!t x",
        "|",
        ">",
    ),
    *(
        "[]",
        "{}",
        "[a, b]",
        "[a,b ]",
        "[a, ]",
        "[,]",
        "[ ]",
        "[a: b]",
        "[a, [b]]",
        "['a,b', \"c\"]",
        "[a 'b']",
        "[a] b",
        "[a:b, c?]",
    ),
    *(
        "{a: 1, b: x:y}",
        "{ a: 'x' }",
        "{a: 1, a: 2}",
        "{a}",
        "{a: }",
        "{null: 1}",
        "{a:1}",
        "[a #b]",
        "[a:]",
        "['a' 'b']",
        "[a]]",
    ),
    *(
        "# c",
        "x\ty",
        "x\u2028y",
        "x\x85",
        "---",
        "...",
        "%x",
        "https://a.b/c?d=e#f",
        "2026-01-01T00:00:00Z",
        "x, [y]",
    ),
]


def random_line(rng):
    value = rng.choice(VALUES[: rng.choice([7, 7, len(VALUES)])])
    key = rng.choice([*"abcdefgh"] * 3 + ["true", "a b", "1", "x-y"])
    start = rng.choice([f"{key}: ", f"{key}: ", f"{key}: ", f"{key}:", "- ", f"- {key}: ", f"-  {key}: ", ""])
    return " " * rng.choice([0, 0, 0, 0, 2, 2, 2, 4, 1]) + start + value


@pytest.mark.parametrize("seed", range(4))
def test_it_agrees_with_the_full_parser(seed):
    rng, read = random.Random(seed), 0
    for _ in range(6_000):
        text = "".join(f"{random_line(rng)}\n" for _ in range(rng.randint(1, 6)))
        text = rng.choice(["", "z:\n", "z:\n- y:\n", "z: w\n"]) + text
        try:
            quick = simple_yaml.load(text, yaml12.scalar)
        except simple_yaml.NotSimple:
            continue
        assert repr(quick) == repr(yaml12.load_in_full(text)), text
        read += 1
    assert read > 300


def test_it_reads_nearly_all_real_frontmatter(shared_data):
    heads = [Document.parse(path.read_bytes()).head for path in shared_data.glob("bundles/**/*.md")]
    heads, read = list(filter(None, heads)), 0
    for head in heads:
        try:
            assert repr(simple_yaml.load(head, yaml12.scalar)) == repr(yaml12.load_in_full(head))
            read += 1
        except simple_yaml.NotSimple:
            pass
    assert read > 0.9 * len(heads)
