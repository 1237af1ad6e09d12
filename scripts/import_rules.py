"""An import rule for the libraries that share the name `google`, which import-linter takes for one."""

import ast
import re

from importlinter import Contract, ContractCheck, fields, output


class GoogleLibraries(Contract):
    """Each line of `allowed` is `package -> library`. Any other import from `google` breaks the rule."""

    allowed = fields.ListField(subfield=fields.StringField())

    def check(self, graph, verbose):
        pairs = [line.split(" -> ") for line in self.allowed]
        broken = [
            f"{module} -> {library} (l.{found['line_number']})"
            for module in sorted(graph.find_modules_that_directly_import("google"))
            for found in graph.get_import_details(importer=module, imported="google")
            for library in imported_by(found["line_contents"])
            if not any(is_within(module, package) and is_within(library, name) for package, name in pairs)
        ]
        return ContractCheck(kept=not broken, metadata={"broken": broken})

    def render_broken_contract(self, check):
        for line in check.metadata["broken"]:
            output.print_error(line)


def imported_by(line):
    """The dotted names in an import's first line."""
    statement = ast.parse(re.sub(r"\(.*", "*", line.strip())).body[0]
    prefix = f"{statement.module}." if isinstance(statement, ast.ImportFrom) else ""
    return [prefix + alias.name for alias in statement.names]


def is_within(name, package):
    return f"{name}.".startswith(f"{package}.")
