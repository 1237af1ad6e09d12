"""What today's hosted models refuse, met through their real SDKs."""

import json
import time

import pytest

from reference_agent.agents.models import SAME_REFUSALS, Judgement, Model, ModelFailure
from reference_agent.agents.settings import ModelOptions
from reference_agent.defaults import BYTES_A_TOKEN
from tests.agents.test_conversation import MISSES, converse, fill
from tests.agents.test_models import GEMINI, every_provider, say_each
from tests.support.model_server import Call, Cut, Fail

current_models = pytest.mark.parametrize("name", ["openai/gpt-5.6", "openai/house", "anthropic/house"])


@pytest.fixture
def open_model(model_server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "stand-in-key")
    model_server.is_current = True
    return lambda name, **options: Model(ModelOptions(name, model_server.url, **options))


def refusing(sentence, status=400, **more):
    return Fail(status, {"error": {"message": sentence, **more}})


def refusals(server):
    return [request.refusal for request in server.requests if request.refusal]


@pytest.mark.slow
@current_models
def test_a_run_adapts_once_and_describes_every_table(team, open_model, name):
    report = team.enrich("--model", name, "--model-url", team.model.url, "--concurrency", "1")
    assert report["failed"] == [] and report["undescribed_columns"] == 0
    assert len(refusals(team.model)) == 1 and report["model_calls"] == len(team.model.requests)


@current_models
def test_reading_repairing_and_the_last_turn_break_no_rule(open_model, model_server, name):
    read = Call("look_up", name="fig")
    model_server.script(read, [fill("leek"), read, fill("fig")], read, fill("fig"))
    assert converse(open_model(name), max_calls=4) == Judgement(["fig"], [])
    assert len(refusals(model_server)) == 1
    last = model_server.requests[-1]
    if last.provider == "anthropic":
        assert last.body.count('"signature"') == 3 and "last turn" in last.messages[-1]
        assert not last.forced and "only by calling a tool" in last.instruction
    else:
        assert last.path.endswith("/responses") and last.forced and last.tools == ["fill"]
        assert json.loads(last.body)["store"] is False


@pytest.mark.parametrize("name", ["openai/house", "anthropic/house"])
@pytest.mark.parametrize("miss", [miss for miss, _ in MISSES])
def test_an_unusable_answer_is_retried_within_the_rules(open_model, model_server, name, miss):
    model_server.script(Call("look_up", name="fig"), miss, fill("fig"))
    assert converse(open_model(name)).sound == ["fig"]
    assert len(refusals(model_server)) == 1


def test_geminis_signatures_go_back_with_its_calls(open_model, model_server):
    read = Call("look_up", name="fig")
    model_server.script(read, [fill("leek"), read, fill("fig")], Call("gone"), fill("fig"))
    assert converse(open_model(GEMINI)) == Judgement(["fig"], [])
    assert model_server.requests[-1].body.count("thoughtSignature") == 2 and not refusals(model_server)


def test_geminis_signatures_go_back_through_chat_completions(open_model, model_server):
    read = Call("look_up", name="fig")
    model_server.script(read, [fill("leek"), read, fill("fig")], Call("gone"), fill("fig"))
    assert converse(open_model("openai/gemini-flash")) == Judgement(["fig"], [])
    assert model_server.requests[-1].body.count("thought_signature") == 2
    assert refusals(model_server) == []


def test_conversations_side_by_side_keep_their_own_signatures(team):
    team.model.respond = lambda request: request.tools and request.turn == 1 and Call("write_concept_doc")
    report = team.enrich("--model", "openai/gemini-flash", "--model-url", team.model.url)
    assert (report["undescribed_columns"], refusals(team.model)) == (0, [])


def test_geminis_refusal_is_read_out_of_its_list(open_model, model_server):
    model_server.script(refusing("Not today."))
    assert str(say_each(open_model("openai/gemini-flash"), 1)[0]).endswith("HTTP 400: Not today.")


@pytest.mark.parametrize("name", [GEMINI, "openai/gemini-flash", "openai/house", "anthropic/house"])
def test_an_answer_cut_off_by_thinking_gets_a_higher_limit(open_model, model_server, name):
    model_server.thinking = 20_000
    model_server.script(fill("fig"))
    assert converse(open_model(name)).sound == ["fig"]


@every_provider
def test_the_higher_limit_serves_plain_answers_and_is_kept(open_model, model_server, name):
    model_server.is_current, model_server.thinking = False, 20_000
    assert say_each(open_model(name), 2) == ["What 0 holds.", "What 1 holds."]
    assert [request.subject for request in model_server.requests].count("Folder: 1") == 1


def test_the_limit_grows_to_what_the_model_allows(open_model, model_server):
    model_server.thinking = 10**6
    [failure] = say_each(open_model("anthropic/house"), 1)
    assert "cut off" in str(failure)
    assert [request.output_limit for request in model_server.requests] == [16384, 32768, 65536, 64000]


def test_a_higher_limit_that_the_context_cannot_hold_is_taken_back(open_model, model_server):
    def respond(request):
        if request.output_limit > 8192:
            return refusing("This model's maximum context length is 16384 tokens.")
        return Cut("MAX_TOKENS") if request.turn == 1 else fill("fig")

    model_server.is_current, model_server.respond = False, respond
    assert converse(open_model("openai/small")).sound == ["fig"]
    assert [request.output_limit for request in model_server.requests] == [8192, 16384, 8192]


def test_thinking_that_a_gateway_spoils_is_left_out(open_model, model_server):
    def respond(request):
        if '"signature"' in request.body:
            return refusing("messages.1.content.0: Invalid `signature` in `thinking` block")
        return fill("leek" if request.turn == 1 else "fig")

    model_server.respond = respond
    assert converse(open_model("anthropic/house")) == Judgement(["fig"], [])


@pytest.mark.parametrize(
    ("name", "sentence"),
    [
        ("anthropic/old", "max_tokens: 16384 > 4096, which is the maximum allowed number of output tokens"),
        ("openai/old", "max_tokens is too large: 8192. This model supports at most 4096 completion tokens"),
    ],
)
def test_a_lower_output_limit_is_taken_from_the_refusal(open_model, model_server, name, sentence):
    model_server.is_current = False
    model_server.respond = lambda request: (
        json.loads(request.body)["max_tokens"] > 4096 and refusing(sentence)
    )
    assert say_each(open_model(name), 2) == ["What 0 holds.", "What 1 holds."]
    assert len(model_server.requests) == 3


def test_a_gateway_may_refuse_a_forced_call_as_not_found(open_model, model_server):
    model_server.is_current = False
    refusal = refusing("No endpoints found that support the provided 'tool_choice' value.", 404)
    model_server.respond = lambda request: refusal if request.forced else fill("fig")
    assert converse(open_model("openai/house")).sound == ["fig"]


def test_a_refusal_that_outlasts_its_remedy_is_given_up(open_model, model_server):
    model_server.is_current = False
    model_server.script(refusing("tool_choice is not supported"))
    with pytest.raises(ModelFailure, match="tool_choice is not supported"):
        converse(open_model("anthropic/house"))
    assert len(model_server.requests) == 2


def test_adapting_takes_one_call_of_a_small_budget(open_model, model_server):
    results = say_each(open_model("openai/house", max_calls=4), 8, together=True)
    assert sum(isinstance(result, str) for result in results) == 3 and len(model_server.requests) == 4


@pytest.mark.parametrize(
    "refusal",
    [
        refusing("Access returns on 1 May.", 429, details={"error_code": "enforced_spend_limit_reached"}),
        refusing("You have reached your specified API usage limits. Access returns on 1 May."),
    ],
)
def test_a_spend_cap_stops_the_run_with_the_servers_sentence(team, open_model, refusal):
    team.model.is_current = False
    team.model.script(refusal)
    flags = ["--model", "anthropic/house", "--model-url", team.model.url, "--concurrency", "1"]
    [failure] = team.enrich(*flags, status=1)["failed"]
    assert "Access returns on 1 May." in failure["message"] and "concurrency" not in failure["message"]
    assert len(team.model.requests) == 1


@every_provider
@pytest.mark.parametrize("concurrency", [1, 8])
def test_a_refusal_that_repeats_stops_the_calls(open_model, model_server, name, concurrency):
    model_server.is_current = False
    model_server.respond = lambda request: refusing(f"Not today (request a{len(model_server.requests)}f).")
    model = open_model(name, concurrency=concurrency)
    say_each(model, 40, together=True)
    assert "Not today" in model.stopped and model.calls < concurrency + SAME_REFUSALS


@pytest.mark.parametrize("concurrency", [1, 8])
def test_a_refusal_that_repeats_is_reported_once(team, concurrency):
    team.model.script(refusing("Not today."))
    [failure] = team.enrich("--concurrency", concurrency, status=1)["failed"]
    assert "Not today." in failure["message"] and team.path("tables/coupons").exists()
    assert len(team.model.requests) == SAME_REFUSALS


def test_a_dry_run_estimates_the_tokens(team):
    plan = team.enrich("--dry-run")["plan"]
    assert "Model tokens: about" in team.cli(*team.command("--dry-run")).out
    team.enrich()
    sent = sum(request.size for request in team.model.requests) / BYTES_A_TOKEN
    assert 0.6 < plan["input_tokens"] / sent < 1.6 and plan["output_tokens"] > 0
    assert team.enrich("--dry-run")["plan"]["input_tokens"] == 0


def test_quick_refusals_do_not_stop_a_model_that_answers_slowly(open_model, model_server):
    def respond(request):
        return refusing("Filtered.") if request.subject[-1] in "012" else time.sleep(0.3)

    model_server.respond = respond
    model = open_model(GEMINI, concurrency=4)
    results = say_each(model, 9, together=True)
    assert sum(isinstance(result, str) for result in results) == 6 and not model.stopped


def test_requests_that_are_too_long_do_not_stop_the_others(open_model, model_server):
    model_server.script(*[refusing("prompt is too long: 210000 tokens > 200000 maximum")] * 5, None)
    assert say_each(open_model("anthropic/house"), 6)[-1] == "What 5 holds."


def test_a_model_that_a_region_lacks_names_the_global_one(open_model, model_server):
    model_server.script(refusing("Publisher Model `projects/p/locations/europe-west4/m` was not found", 404))
    assert "GOOGLE_CLOUD_LOCATION=global" in str(say_each(open_model(GEMINI), 1)[0])
