"""What hosted models are known to refuse with HTTP 400. A rule gives the sentence, or nothing."""

import hashlib
import json

GEMINI_SIGNATURE = "c2lnbmVk"  # on the first call of each answer


def refusal(request, is_current):
    body = json.loads(request.body)
    protocol = "responses" if request.path.endswith("/responses") else request.provider
    if is_gemini_chat(request):
        protocol = "gemini chat"
    rules = ALWAYS[protocol] + (CURRENT.get(protocol, ()) if is_current else ())
    return next(filter(None, (rule(body) for rule in rules)), "")


def is_gemini_chat(request):
    return request.path.endswith("/chat/completions") and "gemini" in json.loads(request.body)["model"]


def output_limit(body):
    names = ("max_tokens", "max_completion_tokens", "max_output_tokens")
    given = [body.get("generationConfig", {}).get("maxOutputTokens"), *map(body.get, names)]
    return next(filter(None, given))


def extra_content_after(body, turns=None):
    """What Gemini attaches to the first call of an answer. It holds for that conversation and turn alone."""
    bound = json.dumps([message.get("content") for message in body["messages"][:turns]])
    return {"google": {"thought_signature": hashlib.sha256(bound.encode()).hexdigest()}}


def thinking_after(body, turns=None):
    """A thinking block, signed over the system prompt, the tools and the first `turns` messages."""
    bound = json.dumps([body.get("system"), body.get("tools"), body["messages"][:turns]], sort_keys=True)
    return {"type": "thinking", "thinking": "", "signature": hashlib.sha256(bound.encode()).hexdigest()}


def _bounded_lists(body):
    is_forced = body.get("toolConfig", {}).get("functionCallingConfig", {}).get("mode") == "ANY"
    if is_forced and '"maxItems"' in json.dumps(body["tools"]):
        return "Request contains an invalid argument."
    return None


def _unsigned_call(body):
    for content in body["contents"]:
        calls = [part for part in content["parts"] if "functionCall" in part]
        if calls and calls[0].get("thoughtSignature") != GEMINI_SIGNATURE:
            return "Function call is missing a thought_signature in functionCall parts."
    return None


def _unsigned_chat_call(body):
    for place, message in enumerate(body["messages"]):
        calls = message.get("tool_calls")
        if calls and calls[0].get("extra_content") != extra_content_after(body, place):
            return "Function call is missing a thought_signature in functionCall parts."
    return None


def _foreign_field(body):
    if any("extra_content" in call for message in body["messages"] for call in message.get("tool_calls", ())):
        return "Unknown parameter: 'extra_content'."
    return None


def _limit_over_geminis(body):
    if (limit := output_limit(body)) > 65536:
        return f"It has a maxOutputTokens value of {limit} but the supported range is from 1 to 65537."
    return None


def _limit_over_claudes(body):
    if (limit := output_limit(body)) > 64000:
        return f"max_tokens: {limit} > 64000, which is the maximum allowed number of output tokens"
    return None


def _unanswered_chat_call(body):
    called = {call["id"] for message in body["messages"] for call in message.get("tool_calls") or []}
    if called != {message["tool_call_id"] for message in body["messages"] if message["role"] == "tool"}:
        return "An assistant message with 'tool_calls' must be followed by tool messages."
    return None


def _tools_in_chat(body):
    if body.get("tools") and body.get("reasoning_effort") != "none":
        return "Function tools with reasoning_effort are not supported for it in /v1/chat/completions."
    return None


def _max_tokens_in_chat(body):
    if "max_tokens" in body:
        return "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
    return None


def _unanswered_responses_call(body):
    called, answered = (
        {item["call_id"] for item in body["input"] if item["type"] == kind}
        for kind in ("function_call", "function_call_output")
    )
    return "No tool output found for function call." if called != answered else None


def _unanswered_tool_use(body):
    waiting = set()
    for message in body["messages"]:
        blocks = message["content"]
        if waiting != {block["tool_use_id"] for block in blocks if block["type"] == "tool_result"}:
            return "`tool_use` ids were found without `tool_result` blocks immediately after."
        waiting = {block["id"] for block in blocks if block["type"] == "tool_use"}
    return None


def _blank_text(body):
    blocks = [block for message in body["messages"] for block in message["content"]]
    if any(block["type"] == "text" and not block["text"].strip() for block in blocks):
        return "messages: text content blocks must contain non-whitespace text"
    return None


def _forced_call(body):
    if body.get("tool_choice", {}).get("type") in ("any", "tool"):
        return 'tool_choice: type "tool" and "any" are not supported for this model.'
    return None


def _unbound_thinking(body):
    for place, message in enumerate(body["messages"]):
        if any(b["type"] == "thinking" and b != thinking_after(body, place) for b in message["content"]):
            return f"messages.{place}.content.0: Invalid `signature` in `thinking` block."
    return None


ALWAYS = {
    "gemini": (_bounded_lists, _limit_over_geminis),
    "gemini chat": (_unanswered_chat_call, _unsigned_chat_call, _limit_over_geminis),
    "openai": (_unanswered_chat_call, _foreign_field),
    "responses": (_unanswered_responses_call,),
    "anthropic": (_unanswered_tool_use, _blank_text, _limit_over_claudes),
}
CURRENT = {
    "gemini": (_unsigned_call,),
    "openai": (_tools_in_chat, _max_tokens_in_chat),
    "anthropic": (_forced_call, _unbound_thinking),
}
