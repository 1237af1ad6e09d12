"""Routines, models and federated queries, which the analyzer does not know, written out as plain SQL."""

import re

from tests.support.strict_bigquery.rest import Refused

_PART = r"(?:`[^`]+`|[A-Za-z_]\w*(?:-\w+)*)"
_TEXT = r"""--[^\n]*|/\*.*?\*/|'(?:\\.|[^'])*'|"(?:\\.|[^"])*\""""
_CALL = re.compile(rf"{_TEXT}|(?P<name>{_PART}(?:\.{_PART})*)(?P<opens>\s*(?:/\*.*?\*/\s*)?\()?", re.S)
_BRACKET = re.compile(rf"{_TEXT}|`[^`]+`|[(),]", re.S)
_BUILT_IN = ("", "NET", "HLL_COUNT", "KLL_QUANTILES", "AEAD", "KEYS")


class Calls:
    """The other database answers its SQL as GoogleSQL would. A model gives its input back."""

    def __init__(self, warehouse):
        self.routines = []  # the resources of those that were called
        self.outside = []  # what runs beyond BigQuery. A dry run tells nothing of it
        self._warehouse = warehouse

    def written_out(self, sql, project):
        for call in _CALL.finditer(sql):
            name = re.sub(r"(?i)^SAFE\.", "", (call["name"] or "").replace("`", ""))
            is_built_in = name.rpartition(".")[0].upper() in _BUILT_IN and name.upper() != "EXTERNAL_QUERY"
            if call["opens"] and not is_built_in:
                arguments, end = _arguments(sql, call.end())
                plain = self._plain(name, arguments, project)
                return sql[: call.start()] + self.written_out(f"({plain}\n){sql[end:]}", project)
        return sql

    def _plain(self, name, arguments, project):
        if name.upper() == "EXTERNAL_QUERY":
            self.outside.append(name)
            return arguments[1][1:-1]
        if arguments and arguments[0].upper().startswith("MODEL "):
            model = self._warehouse.model(_in_full(arguments[0][6:].replace("`", ""), project))
            self.outside += [name] * ("remoteModelInfo" in model)
            return re.sub(r"(?i)^TABLE ", "SELECT * FROM ", arguments[1])
        if name.upper().startswith("AI."):
            self.outside.append(name)
            return f"STRUCT({arguments[0]} AS result)" if "GENERATE" in name.upper() else "TRUE"
        routine = self._warehouse.routine(_in_full(name, project))
        self.routines.append(routine)
        self.outside += [name] * ("remoteFunctionOptions" in routine or routine.get("language") == "PYTHON")
        parameters = [each["name"] for each in routine.get("arguments", ())]
        if len(parameters) != len(arguments):
            raise Refused(f"No matching signature for function {name}")
        given = {
            parameter: "(" + re.sub(r"(?i)^TABLE ", "SELECT * FROM ", argument) + ")"
            for parameter, argument in zip(parameters, arguments, strict=True)
        }
        return _CALL.sub(lambda word: given.get(word[0], word[0]), routine["sql"])


def _in_full(name, project):
    return f"{project}.{name}" if name.count(".") == 1 else name


def _arguments(sql, start):
    """Those of the call whose bracket opens just before `start`, and where it ends."""
    found, depth = [], 0
    for mark in _BRACKET.finditer(sql, start):
        if depth == 0 and mark[0] in (",", ")"):
            found.append(sql[start : mark.start()].strip())
            start = mark.end()
            if mark[0] == ")":
                return list(filter(None, found)), start
        depth += {"(": 1, ")": -1}.get(mark[0], 0)
    raise Refused('Syntax error: Expected ")" but got end of script')
