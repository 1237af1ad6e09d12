"""Print docs/commands.md from the parsers. It avoids `format_help`, which differs by Python version."""

import argparse
from collections.abc import Iterator

from reference_agent.cli import build_parser
from reference_agent.okf.markup import cell


def lines() -> Iterator[str]:
    parser = build_parser()
    yield "# Commands\n\nGenerated from the code by `make docs`.\n"
    yield f"{parser.epilog} Results go to stdout, and progress to stderr."
    [commands] = [action for action in parser._actions if isinstance(action, argparse._SubParsersAction)]
    for name, command in commands.choices.items():
        yield f"\n## {name}\n\n{command.description}\n\n| Argument | Meaning |\n|---|---|"
        for action in command._actions[1:]:
            value = action.metavar or "|".join(action.choices or ())
            spelling = f"{', '.join(action.option_strings)} {value}".strip()
            meaning = action.help % vars(action) + (" (required)" if action.required else "")
            yield f"| `{cell(spelling)}` | {cell(meaning).replace('<', '&lt;')} |"


if __name__ == "__main__":
    print("\n".join(lines()))
