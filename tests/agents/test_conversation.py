"""Conversations through ADK and each real SDK, against the stand-in."""

import asyncio
import json
from datetime import date

import pytest
from pydantic import BaseModel, Field

from reference_agent.agents.models import Judgement, Model, ModelFailure, WriteTool
from reference_agent.agents.settings import ModelOptions
from reference_agent.guards.problems import refused
from tests.support.model_server import Call, Cut, Fail, Say


class Fruit(BaseModel):
    name: str


class Basket(BaseModel):
    title: str
    fruit: list[Fruit] = Field(default=[], json_schema_extra={"maxItems": 3})


def judge(basket):
    names = [fruit.name for fruit in basket.fruit]
    problems = [refused("no-fruit", f"{n} is no fruit") for n in names if n == "leek"]
    return Judgement([n for n in names if n != "leek"], problems)


def fill(*names):
    return Call("fill", title="Lunch", fruit=[{"name": name} for name in names])


def look_up(name: str, limit: int = 2) -> list[object]:
    """Find a fruit."""
    if name == "leek":
        raise LookupError("no such fruit")
    return [name, limit, date(2024, 5, 1), b"\xff", float("nan")]


FILL = WriteTool("fill", "Fill the basket.", Basket, judge)


@pytest.fixture(params=["gemini-flash-latest", "openai/small", "anthropic/claude"])
def model(request, model_server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "stand-in-key")
    return Model(ModelOptions(request.param, url=model_server.url, guidance="Write in {Dutch}."))


def finish(model, work):
    async def run():
        try:
            return await work
        finally:
            await model.aclose()

    return asyncio.run(run())


def converse(model, write=FILL, **options):
    return finish(model, model.converse("Pack {lunch}.", "Basket: 1\nfor {two}", write, [look_up], **options))


def test_an_accepted_write_costs_one_forced_call(model, model_server):
    model_server.script(fill("fig"))
    assert converse(model) == Judgement(["fig"], [])
    [request] = model_server.requests
    assert request.forced and request.tools == ["fill", "look_up"]
    assert request.first_message == "Basket: 1\nfor {two}"
    assert "Pack {lunch}." in request.instruction and "Write in {Dutch}." in request.instruction
    assert ("maxItems" in request.body) == (request.provider == "openai")
    assert ("8192" if request.provider == "openai" else "16384") in request.body
    assert not json.loads(request.body).get("stream")
    assert (model.calls, model.input_tokens, model.output_tokens) == (1, 100, 20)


def test_problems_go_back_and_the_repair_is_accepted(model, model_server):
    model_server.script(fill("fig", "leek"), fill("fig", "plum"))
    assert converse(model) == Judgement(["fig", "plum"], [])
    assert [request.turn for request in model_server.requests] == [1, 2]
    assert "leek is no fruit" in model_server.requests[1].tool_results[0]


@pytest.mark.parametrize(
    ("then", "options", "calls"),
    [(fill("fig", "leek"), {}, 3), (Fail(400), {}, 2), (Fail(401), {}, 2), (Say("No."), {"max_calls": 2}, 2)],
)
def test_the_sound_pieces_outlast_failed_repairs(model, model_server, then, options, calls):
    model_server.script(fill("fig", "leek"), then)
    verdict = converse(model, **options)
    assert (verdict.sound, verdict.problems) == (["fig"], [refused("no-fruit", "leek is no fruit")])
    assert bool(verdict.cut_short) == isinstance(then, Fail)
    assert len(model_server.requests) == calls


MISSES = [
    (Say("Here is a basket."), "no tool call"),
    (Say(""), "no tool call"),
    (Call("empty_basket"), "no tool 'empty_basket'"),
    (Call("fill"), "empty"),
    (Call("fill", fruit=[]), "title: Field required"),
    (Cut("MAX_TOKENS", Call("fill", title="Lun")), "cut off"),
    (Cut("SAFETY"), "SAFETY"),
]


@pytest.mark.parametrize(("miss", "cause"), MISSES)
def test_an_unusable_answer_is_retried_with_its_cause(model, model_server, miss, cause):
    model_server.script(miss, fill("fig"))
    assert converse(model).sound == ["fig"]
    _, retry = model_server.requests
    assert cause in (retry.tool_results or retry.messages)[-1]


@pytest.mark.parametrize(("miss", "cause"), [*MISSES, (Cut("MALFORMED_FUNCTION_CALL"), "malformed")])
def test_three_unusable_answers_fail_the_conversation_alone(model_server, miss, cause):
    model = Model(ModelOptions("gemini-flash-latest"))
    model_server.script(miss)
    with pytest.raises(ModelFailure, match=cause):
        converse(model)
    assert (len(model_server.requests), model.stopped) == (3, "")


def test_a_malformed_item_costs_only_itself(model, model_server):
    model_server.script(Call("fill", title="Lunch", fruit=[{"colour": "red"}, {"name": "fig"}]))
    problem = refused("malformed", "fruit[0].name: Field required. The item is left out.")
    assert converse(model) == Judgement(["fig"], [problem])


def test_several_writes_in_one_answer_count_as_one(model, model_server):
    model_server.script([fill("fig"), Call("look_up", name="fig"), fill("fig", "plum")])
    assert converse(model) == Judgement(["fig", "plum"], [])
    assert model.calls == 1


def test_read_tools_answer_with_results_and_errors(model, model_server):
    reads = [Call("look_up", name="fig", limit="5"), Call("look_up", name="leek"), Call("look_up")]
    model_server.script(reads, fill("fig"))
    converse(model)
    found, refused, incomplete = model_server.requests[1].tool_results
    assert '["fig", 5, "2024-05-01", "ff", null]' in found
    assert "no such fruit" in refused
    assert "name: Field required" in incomplete


def test_the_last_call_offers_only_the_write_tool(model, model_server):
    model_server.script(Call("look_up", name="fig"))
    with pytest.raises(ModelFailure, match="calls ran out"):
        converse(model, max_calls=3)
    assert [len(request.tools) for request in model_server.requests] == [2, 2, 1]


def test_a_fault_in_the_judge_is_not_blamed_on_the_model(model, model_server):
    model_server.script(fill("fig"))
    with pytest.raises(ZeroDivisionError):
        converse(model, WriteTool("fill", "Fill the basket.", Basket, lambda basket: 1 / 0))
    assert model.calls == 1


def test_say_is_one_plain_call(model, model_server):
    assert finish(model, model.say("Be brief.", "Folder: tables")) == "What tables holds."
    [request] = model_server.requests
    assert not request.tools and not request.forced and "{Dutch}" in request.instruction


@pytest.mark.parametrize("reply", [Say(" "), Cut("SAFETY")])
def test_say_fails_without_text(model, model_server, reply):
    model_server.script(reply)
    with pytest.raises(ModelFailure, match="no usable answer"):
        finish(model, model.say("Be brief.", "Folder: tables"))
