"""One fresh conversation on an ADK agent: force a tool call, judge the write, ask for repairs."""

import asyncio
import inspect
import logging
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from contextlib import aclosing
from dataclasses import replace
from typing import Any, Generic

from google.adk.agents import LlmAgent
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.adk.runners import Runner
from google.adk.sessions import InMemorySessionService
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.tool_context import ToolContext
from google.genai import types
from pydantic_core import to_jsonable_python

from reference_agent.agents.arguments import (
    BadArguments,
    Judgement,
    Schema,
    T,
    WriteTool,
    parameters_of,
    plain_schema,
    read_arguments,
)
from reference_agent.agents.failures import ModelFailure, NoUsableAnswer
from reference_agent.agents.request_settings import is_cut_off
from reference_agent.guards.problems import first_few

Send = Callable[[LlmRequest], Awaitable[LlmResponse]]
Reply = dict[str, Any]

REPAIRS = 2
RETRIES = 2  # of answers that hold no usable call

# We report each failure once, in our own words. With no handler, Python prints these logs on stderr.
for _library in ("google_adk", "google_genai", "opentelemetry"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


class _Relay(BaseLlm):
    """The agent's model: it passes each request to `send`."""

    model: str = "relay"
    send: Send

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        yield await self.send(llm_request)


class _Tool(BaseTool):
    """A tool with our own compact schema, whose arguments ADK hands over untouched."""

    def __init__(
        self, name: str, description: str, schema: Schema, run: Callable[[dict[str, Any]], Awaitable[Reply]]
    ) -> None:
        super().__init__(name=name, description=description)
        self._schema, self._run = schema, run

    def _get_declaration(self) -> types.FunctionDeclaration:
        return types.FunctionDeclaration(
            name=self.name, description=self.description, parameters_json_schema=self._schema
        )

    async def run_async(self, *, args: dict[str, Any], tool_context: ToolContext) -> Reply:
        return await self._run(args)


async def say(send: Send, instruction: str, message: str) -> str:
    """One call with no tools, which needs no agent around it."""
    config = types.GenerateContentConfig(system_instruction=instruction)
    for _ in range(1 + RETRIES):
        response = await send(LlmRequest(contents=[_content("user", message)], config=config))
        if not is_cut_off(response):  # else the next request has a higher limit
            break
    if (fault := _fault_in(response)) or not _text_of(response):
        raise ModelFailure(f"The model gave no usable answer: {fault or 'the answer was empty'}.")
    return _text_of(response)


class Conversation(Generic[T]):
    """Runs once. Every way of ending sets `_over`, so that no exception has to pass through ADK."""

    def __init__(
        self,
        send: Send,
        write: WriteTool[T],
        read_tools: Sequence[Callable[..., Any]],
        max_calls: int,
        bounds_lists: bool,
    ) -> None:
        self._send, self._write, self._calls_left = send, write, max_calls
        schema = plain_schema(write.arguments, bounds_lists)
        # A truncated call arrives with no arguments, so a complete one must always have some.
        schema = {"required": list(schema["properties"])} | schema
        self._tools = [_Tool(write.name, write.description, schema, self._judge), *map(_reader, read_tools)]
        self._judgements: list[Judgement[T]] = []
        self._misses: list[str] = []
        self._error: Exception | None = None

    async def run(self, instruction: str, message: str) -> Judgement[T]:
        forced = types.FunctionCallingConfig(mode=types.FunctionCallingConfigMode.ANY)
        agent = LlmAgent(
            name="writer",
            model=_Relay(send=self._take_turn),
            instruction=lambda _: instruction,  # ADK reads braces in a plain string as templates
            tools=list(self._tools),
            generate_content_config=types.GenerateContentConfig(
                tool_config=types.ToolConfig(function_calling_config=forced)
            ),
            after_tool_callback=self._end_if_over,
            disallow_transfer_to_parent=True,
            disallow_transfer_to_peers=True,
        )
        sessions = InMemorySessionService()
        runner = Runner(app_name="writer", agent=agent, session_service=sessions, auto_create_session=True)
        while not self._over and self._calls_left > 0:
            text = self._try_again() if self._misses else message
            turn = runner.run_async(user_id="user", session_id="only", new_message=_content("user", text))
            async with aclosing(turn) as events:
                async for _ in events:
                    pass
        return self._outcome()

    @property
    def _over(self) -> bool:
        accepted = any(not judgement.problems for judgement in self._judgements)
        return accepted or bool(self._error) or len(self._judgements) > REPAIRS or len(self._misses) > RETRIES

    def _end_if_over(
        self, tool: BaseTool, args: dict[str, Any], tool_context: ToolContext, tool_response: Reply
    ) -> None:
        if self._over or self._calls_left <= 0:
            tool_context.actions.skip_summarization = True

    def _outcome(self) -> Judgement[T]:
        if self._judgements and isinstance(self._error, ModelFailure):
            return replace(self._judgements[-1], cut_short=self._error)
        if self._error:
            raise self._error
        if self._judgements:
            return self._judgements[-1]
        cause = self._misses[-1] if self._misses else "it only read until its calls ran out"
        raise NoUsableAnswer(f"The model made no usable call of {self._write.name}: {cause}.")

    def _try_again(self) -> str:
        return f"That did not work: {self._misses[-1]}. Call {self._write.name} now, with all its arguments."

    async def _take_turn(self, request: LlmRequest) -> LlmResponse:
        """Ask the model. An answer with no usable call becomes plain text, which ends ADK's turn."""
        self._calls_left -= 1
        if self._calls_left == 0:
            self._insist_on_the_write(request)
        try:
            response = await self._send(request)
        except ModelFailure as failure:
            self._error = failure
            return LlmResponse(content=_content("model", "(no answer)"))
        if fault := _fault_in(response) or self._fault_in_calls(response.get_function_calls()):
            self._misses.append(fault)
            return LlmResponse(content=_content("model", _text_of(response)[:1000] or "(no answer)"))
        _fold_calls(response, self._write.name)
        return response

    def _insist_on_the_write(self, request: LlmRequest) -> None:
        if any(part.thought for content in request.contents for part in content.parts or []):
            # Claude's thinking is bound to the tools that it was offered, so they must not change.
            request.contents.append(_content("user", f"This is your last turn. Call {self._write.name} now."))
        else:
            request.config.tools = [types.Tool(function_declarations=[self._tools[0]._get_declaration()])]

    def _fault_in_calls(self, calls: list[types.FunctionCall]) -> str:
        names = [tool.name for tool in self._tools]
        if unknown := [str(call.name)[:60] for call in calls if call.name not in names]:
            return f"there is no tool {unknown[0]!r}, only {', '.join(names)}"
        return "" if calls else "the answer held no tool call"

    async def _judge(self, sent: dict[str, Any]) -> Reply:
        try:
            if not sent.keys() & self._write.arguments.model_fields.keys():
                raise BadArguments("they were empty or not valid JSON")
            arguments, malformed = read_arguments(self._write.arguments, sent)
            judgement = await asyncio.to_thread(self._write.judge, arguments)
        except BadArguments as bad:
            self._misses.append(f"the arguments were invalid ({bad})")
            return {"error": self._try_again()}
        except Exception as error:  # not the model's doing: the caller gets it as it is
            self._error = error
            return {"error": "The call could not be checked."}
        problems = malformed + judgement.problems
        self._judgements.append(Judgement(judgement.sound, problems))
        if not problems:
            return {"result": "Accepted."}
        return {
            "error": f"Nothing is saved yet. Call {self._write.name} again with everything, the sound "
            "parts too. Fix each problem, or leave that piece out.",
            "problems": first_few(problems),
        }


def _reader(function: Callable[..., Any]) -> _Tool:
    parameters = parameters_of(function)

    async def run(sent: dict[str, Any]) -> Reply:
        try:
            result = await asyncio.to_thread(function, **dict(read_arguments(parameters, sent)[0]))
            return {"result": to_jsonable_python(result, bytes_mode="hex", inf_nan_mode="null", fallback=str)}
        except Exception as error:
            return {"error": str(error) or type(error).__name__}

    return _Tool(function.__name__, inspect.getdoc(function) or "", plain_schema(parameters), run)


def _fold_calls(response: LlmResponse, name: str) -> None:
    """Join the writes of one answer into the first: some models hand in one piece a call."""
    writes = [call for call in response.get_function_calls() if call.name == name]
    if len(writes) < 2 or not response.content:
        return
    joined: dict[str, Any] = {}
    for key, value in (pair for call in writes for pair in (call.args or {}).items()):
        so_far = joined.setdefault(key, value)
        if isinstance(so_far, list) and isinstance(value, list):
            joined[key] = so_far + [item for item in value if item not in so_far]
    writes[0].args = joined
    later = {id(call) for call in writes[1:]}
    response.content.parts = [p for p in response.content.parts or [] if id(p.function_call) not in later]


def _fault_in(response: LlmResponse) -> str:
    """These faults raise nothing in any SDK."""
    reason = response.error_code or response.finish_reason
    match getattr(reason, "value", reason):
        case None | "STOP" | "FINISH_REASON_UNSPECIFIED":
            return ""
        case "MAX_TOKENS" | "CONTINUATION":
            return "the answer was cut off at the output limit and must be shorter"
        case "MALFORMED_FUNCTION_CALL":
            return "the tool call was malformed"
        case code:
            return f"the server withheld the answer ({code})"


def _text_of(response: LlmResponse) -> str:
    parts = response.content.parts if response.content else None
    return "".join(part.text for part in parts or [] if part.text and not part.thought).strip()


def _content(role: str, text: str) -> types.Content:
    return types.Content(role=role, parts=[types.Part(text=text)])
