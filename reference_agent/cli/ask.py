"""Answer a question from a bundle, with checked citations."""

import argparse
import sys

from reference_agent.cli.common import BUNDLE, JSON, arguments_from, group, print_json
from reference_agent.errors import UsageError
from reference_agent.okf.bundle import Bundle
from reference_agent.pipeline.flags import Flag

FLAGS = (
    Flag("question", "QUESTION", "in plain words", nargs="+"),
    BUNDLE,
    Flag("--save", "", "file the answer in the bundle, under syntheses/"),
    JSON,
    *group("model"),
)


def run(args: argparse.Namespace) -> int:
    from reference_agent.agents.models import Model
    from reference_agent.pipeline.ask import answer_question
    from reference_agent.pipeline.loop import run_to_end

    bundle = Bundle.nonempty(args.bundle)
    if args.model == "none":
        raise UsageError("`ask` needs a model. Name one with --model, or use `search`, which needs none.")
    model = Model(arguments_from(args).model_options())
    reply = run_to_end(answer_question(bundle, " ".join(args.question), model, args.save))
    if args.json:
        print_json(reply)
        return 1 if reply.errors else 0
    if reply.answer:
        print(reply.answer if reply.known else f"The bundle does not know. {reply.answer}")
    if reply.citations:
        print("\nCitations:", *(f"- {cited.id}: “{cited.quote}”" for cited in reply.citations), sep="\n")
    if reply.saved:
        print(f"\nSaved as {reply.saved}.")
    for kind, messages in (("warning", reply.warnings), ("error", reply.errors)):
        for message in messages:
            print(f"{kind}: {message}", file=sys.stderr)
    return 1 if reply.errors else 0
