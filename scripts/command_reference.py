"""Print docs/commands.md from the flags. It avoids `format_help`, which differs by Python version."""

from collections.abc import Iterator

from reference_agent.cli.parsing import COMMANDS, build_parser, flags_of, module_of
from reference_agent.okf.markup import cell


def lines() -> Iterator[str]:
    yield "# Commands\n\nGenerated from the code by `make docs`.\n"
    yield f"{build_parser().epilog} Results go to stdout, and progress to stderr."
    for name in COMMANDS:
        yield f"\n## {name}\n\n{module_of(name).__doc__}\n\n| Argument | Meaning |\n|---|---|"
        for flag in flags_of(name):
            names = "" if flag.is_positional else ", ".join(flag.spellings)
            spelling = f"{names} {flag.metavar or '|'.join(flag.choices)}".strip()
            is_required = flag.required or (flag.is_positional and flag.nargs in (None, "+"))
            meaning = flag.meaning + (" (required)" if is_required else "")
            yield f"| `{cell(spelling)}` | {cell(meaning).replace('<', '&lt;')} |"


if __name__ == "__main__":
    print("\n".join(lines()))
