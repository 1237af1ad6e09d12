import random
from typing import Literal

import pytest
from pydantic import BaseModel, Field

from reference_agent.agents.arguments import BadArguments, plain_schema, read_arguments


class Link(BaseModel):
    table: str


class Piece(BaseModel):
    title: str = Field(description="A few words.")
    kind: Literal["metric", "join"] = "metric"
    link: Link | None = None


class Write(BaseModel):
    """Not for the model."""

    title: str
    tags: list[str] | None = Field(default=None, json_schema_extra={"maxItems": 5})
    pieces: list[Piece] = []


def test_the_schema_is_plain():
    text = {"type": "string"}
    piece = {
        "title": {"type": "string", "description": "A few words."},
        "kind": {"type": "string", "enum": ["metric", "join"]},
        "link": {"type": "object", "properties": {"table": text}, "required": ["table"]},
    }
    assert plain_schema(Write) == {
        "type": "object",
        "required": ["title"],
        "properties": {
            "title": text,
            "tags": {"type": "array", "items": text},
            "pieces": {
                "type": "array",
                "items": {"type": "object", "properties": piece, "required": ["title"]},
            },
        },
    }
    assert plain_schema(Write, True)["properties"]["tags"]["maxItems"] == 5


@pytest.mark.parametrize(
    ("sent", "meant"),
    [
        ({"tags": '["a", "b"]'}, {"tags": ["a", "b"]}),
        ({"tags": "['a', 'b']"}, {"tags": ["a", "b"]}),
        ({"tags": "a, b c"}, {"tags": ["a", "b c"]}),
        ({"tags": "https://example.com/a,b"}, {"tags": ["https://example.com/a,b"]}),
        ({"tags": [2024]}, {"tags": ["2024"]}),
        ({"tags": "", "pieces": None, "surplus": 1}, {}),
        ({"pieces": {"title": "p"}}, {"pieces": [{"title": "p"}]}),
        ({"pieces": '[{"title": "p", "kind": null, "link": ""}]'}, {"pieces": [{"title": "p"}]}),
    ],
)
def test_a_slip_with_a_plain_meaning_costs_nothing(sent, meant):
    assert read_arguments(Write, {"title": "t", **sent}) == (Write(title="t", **meant), [])


def test_a_bad_field_outside_any_list_refuses_the_call():
    with pytest.raises(BadArguments, match="title: Input should be a valid string"):
        read_arguments(Write, {"title": ["t"]})


def test_sound_items_survive_any_mix_of_malformed_ones():
    chance = random.Random(1)
    junk = [
        None,
        7,
        "text",
        "{",
        [],
        {},
        {"title": {}},
        {"title": "x", "kind": "?"},
        {"kind": 1, "link": [1]},
    ]
    for _ in range(200):
        sent = [chance.choice([{"title": f"p{n}"}, chance.choice(junk)]) for n in range(chance.randrange(9))]
        write, problems = read_arguments(Write, {"title": "t", "pieces": sent})
        assert [piece.title for piece in write.pieces] == [item["title"] for item in sent if item not in junk]
        named = {problem.message.partition("]")[0] for problem in problems}
        assert named == {f"pieces[{n}" for n, item in enumerate(sent) if item in junk}
