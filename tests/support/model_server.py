"""A scripted stand-in for a model, on loopback, that speaks the Gemini, OpenAI and Anthropic protocols.

with ModelServer() as server:
    server.respond = lambda request: Fail(500) if request.subject == "Concept: tables/a" else None

It refuses what the services are known to refuse: see `model_rules.py`.
"""

import json
import re
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise

from tests.support import model_rules

INPUT_TOKENS, OUTPUT_TOKENS = 100, 20  # reported for every answer


@dataclass
class Request:
    provider: str
    instruction: str
    messages: list[str]  # the user's texts
    schemas: dict[str, dict]  # each offered tool's parameters
    tool_results: list[str]  # oldest first, as JSON or plain text
    turn: int  # 1 for the first call of a conversation
    forced: bool
    body: str = field(default="", repr=False)
    path: str = ""
    headers: dict = field(default_factory=dict, repr=False)
    refusal: str = ""  # the sentence, if it broke one of the service's rules

    @property
    def first_message(self):
        return self.messages[0]

    @property
    def subject(self):
        return self.first_message.partition("\n")[0]

    @property
    def tools(self):
        return list(self.schemas)

    @property
    def output_limit(self):
        return model_rules.output_limit(json.loads(self.body))

    @property
    def size(self):
        return len(self.body.encode())


class Call:
    """A tool call. A list of them is one answer."""

    def __init__(self, name, /, **args):
        self.name, self.args = name, args


@dataclass
class Say:
    text: str


@dataclass
class Cut:
    """An answer that ends early: MAX_TOKENS, SAFETY or, from Gemini, MALFORMED_FUNCTION_CALL."""

    reason: str
    call: Call | None = None


@dataclass
class Fail:
    """Any status and body. Status 0 drops the connection."""

    status: int
    body: dict | str = field(default_factory=lambda: {"error": {"message": "The stand-in failed."}})
    headers: dict = field(default_factory=dict)


def well_behaved(request):
    kind, _, name = request.subject.partition(": ")
    if kind == "Page":
        return Call("record_findings", notes=[], references=[], follow=[])
    if kind != "Concept":
        return Say(f"What {name or 'this folder'} holds.")
    message, title = request.first_message, name.rpartition("/")[2]
    columns = dict.fromkeys(re.findall(r"^- `(.+?)`(?: |$)", message, re.M))
    queries = []
    if table := re.search(r"^SQL name: (.+)", message, re.M):
        needed = re.search(r"^Filter for examples: (.+)", message, re.M)
        sql = f"SELECT COUNT(*) AS row_count FROM {table[1]}" + (f" WHERE {needed[1]}" if needed else "")
        queries.append({"title": "Count the rows", "sql": sql})
    return Call(
        "write_concept_doc",
        title=title,
        description=f"Scripted description of {title}.",
        overview=f"Scripted overview of {title}.",
        tags=["scripted"],
        columns=[{"name": column, "description": f"Scripted meaning of {column}."} for column in columns],
        queries=queries,
    )


class ModelServer:
    """`respond` maps a Request to a reply, or to None for the well-behaved one."""

    def __init__(self, latency=0):
        self.latency = latency
        self.respond = well_behaved
        self.requests = []
        self.thinking = 0  # tokens spent before each answer, which a lower output limit cuts off
        self.is_current = False  # to behave as the newest hosted models do, whatever the model's name
        self._http = _Server(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        self.env = {
            "GOOGLE_GEMINI_BASE_URL": self.url,
            "GEMINI_API_KEY": "stand-in-key",
            "NO_GCE_CHECK": "true",
        }

    def script(self, *replies):
        """Give these replies in order, and the last one from then on."""
        waiting = iter(replies)
        self.respond = lambda request: next(waiting, replies[-1])

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):  # a client may time out or be killed
            super().handle()

    def do_POST(self):
        owner = self.server.owner
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        read, write = next(pair for ending, pair in _PROTOCOLS.items() if ending in self.path)
        request = read(json.loads(body))
        request.body, request.path = body, self.path
        request.headers = {name.lower(): value for name, value in self.headers.items()}
        owner.requests.append(request)
        time.sleep(owner.latency)
        request.refusal = model_rules.refusal(request, owner.is_current)
        if request.refusal:
            reply = Fail(400, {"error": {"type": "invalid_request_error", "message": request.refusal}})
        elif owner.thinking and owner.thinking >= request.output_limit:
            reply = Cut("MAX_TOKENS")
        else:
            reply = owner.respond(request) or well_behaved(request)
        if not isinstance(reply, Fail):
            answer = write(*_parts(reply), request.turn)
            if owner.is_current and request.provider == "anthropic":
                answer["content"].insert(0, model_rules.thinking_after(json.loads(body)))
            if owner.is_current and request.provider == "gemini":
                for part in answer["candidates"][0]["content"]["parts"][:1]:
                    part["thoughtSignature"] = model_rules.GEMINI_SIGNATURE
            if model_rules.is_gemini_chat(request):
                for call in (answer["choices"][0]["message"]["tool_calls"] or [])[:1]:
                    call["extra_content"] = model_rules.extra_content_after(json.loads(body))
            self._answer(200, answer, {})
        elif reply.status:
            is_listed = model_rules.is_gemini_chat(request) and isinstance(reply.body, dict)
            self._answer(reply.status, [reply.body] if is_listed else reply.body, reply.headers)
        else:
            self.close_connection = True

    def _answer(self, status, body, headers):
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(data),
            **headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


def _parts(reply):
    """A reply's text, calls and finish reason."""
    if isinstance(reply, Say):
        return reply.text, [], "STOP"
    if isinstance(reply, Cut):
        return "", [reply.call] if reply.call else [], reply.reason
    return "", reply if isinstance(reply, list) else [reply], "STOP"


def _read_gemini(body):
    parts = [part for content in body["contents"] if content["role"] == "user" for part in content["parts"]]
    tools = [tool for group in body.get("tools", []) for tool in group["functionDeclarations"]]
    results = [part["functionResponse"]["response"] for part in parts if "functionResponse" in part]
    return Request(
        "gemini",
        "".join(part["text"] for part in body.get("systemInstruction", {}).get("parts", [])),
        [part["text"] for part in parts if "text" in part],
        {tool["name"]: tool.get("parametersJsonSchema") or tool["parameters_json_schema"] for tool in tools},
        [json.dumps(result, ensure_ascii=False) for result in results],
        1 + sum(content["role"] == "model" for content in body["contents"]),
        body.get("toolConfig", {}).get("functionCallingConfig", {}).get("mode") == "ANY",
    )


def _write_gemini(text, calls, reason, turn):
    parts = [{"text": text}] if text else [{"functionCall": {"name": c.name, "args": c.args}} for c in calls]
    return {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": reason}],
        "usageMetadata": {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS},
    }


def _read_openai(body):
    def said_by(role):
        return [message.get("content") for message in body["messages"] if message["role"] == role]

    return Request(
        "openai",
        "".join(said_by("system")),
        said_by("user"),
        {tool["function"]["name"]: tool["function"]["parameters"] for tool in body.get("tools") or []},
        said_by("tool"),
        1 + len(said_by("assistant")),
        body.get("tool_choice") == "required",
    )


def _write_openai(text, calls, reason, turn):
    functions = [{"name": call.name, "arguments": json.dumps(call.args)} for call in calls]
    uses = [{"id": f"call_{turn}_{n}", "type": "function", "function": f} for n, f in enumerate(functions)]
    message = {"role": "assistant", "content": text or None, "tool_calls": uses or None}
    finish = {"MAX_TOKENS": "length", "SAFETY": "content_filter"}.get(reason, "stop")
    return {
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS},
    }


def _read_responses(body):
    def said_by(role):
        return [item["content"] for item in body["input"] if item.get("role") == role]

    is_models = [item["type"] == "function_call" or item.get("role") == "assistant" for item in body["input"]]
    return Request(
        "openai",
        body.get("instructions") or "".join(said_by("developer")),
        [part["text"] for content in said_by("user") for part in content],
        {tool["name"]: tool["parameters"] for tool in body.get("tools", [])},
        [item["output"] for item in body["input"] if item["type"] == "function_call_output"],
        1 + sum(now and not before for before, now in pairwise(is_models)),
        body.get("tool_choice") == "required",
    )


def _write_responses(text, calls, reason, turn):
    output = [{"type": "reasoning", "id": f"rs_{turn}", "summary": []}]
    if text:
        content = [{"type": "output_text", "text": text, "annotations": []}]
        output.append({"type": "message", "id": f"msg_{turn}", "role": "assistant", "content": content})
    for n, call in enumerate(calls):
        function = {"name": call.name, "arguments": json.dumps(call.args)}
        output.append({"type": "function_call", "call_id": f"call_{turn}_{n}", **function})
    cause = {"MAX_TOKENS": "max_output_tokens", "SAFETY": "content_filter"}.get(reason)
    return {
        "id": f"resp_{turn}",
        "status": "incomplete" if cause else "completed",
        "incomplete_details": cause and {"reason": cause},
        "output": output,
        "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS},
    }


def _read_anthropic(body):
    blocks = [block for turn in body["messages"] if turn["role"] == "user" for block in turn["content"]]
    return Request(
        "anthropic",
        body.get("system", ""),
        [block["text"] for block in blocks if block["type"] == "text"],
        {tool["name"]: tool["input_schema"] for tool in body.get("tools", [])},
        [block["content"] for block in blocks if block["type"] == "tool_result"],
        1 + sum(turn["role"] == "assistant" for turn in body["messages"]),
        body.get("tool_choice", {}).get("type") == "any",
    )


def _write_anthropic(text, calls, reason, turn):
    uses = [
        {"type": "tool_use", "id": f"toolu_{turn}_{n}", "name": call.name, "input": call.args}
        for n, call in enumerate(calls)
    ]
    return {
        "type": "message",
        "role": "assistant",
        "model": "stand-in",
        "content": [{"type": "text", "text": text}] if text else uses,
        "stop_reason": {"MAX_TOKENS": "max_tokens", "SAFETY": "refusal"}.get(reason, "end_turn"),
        "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS},
    }


_PROTOCOLS = {
    ":generateContent": (_read_gemini, _write_gemini),
    "/chat/completions": (_read_openai, _write_openai),
    "/responses": (_read_responses, _write_responses),
    "/messages": (_read_anthropic, _write_anthropic),
}
