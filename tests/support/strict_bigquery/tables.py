"""Tables for the strict stand-in: made by a test, or from the snapshots of Google's public datasets."""

import json

GIB = 2**30
# Round figures for the public tables, not measurements.
_STACKOVERFLOW_GIB = {
    "badges": 2,
    "comments": 16,
    "post_history": 113,
    "post_links": 0.3,
    "posts_answers": 28,
    "posts_questions": 37,
    "stackoverflow_posts": 29,
    "users": 3,
    "votes": 7,
}


def field(name, kind, *fields, **more):
    """`field("tags", "STRING", mode="REPEATED")`, or a RECORD with its fields."""
    return {"name": name, "type": kind, **({"fields": list(fields)} if fields else {}), **more}


def table(name, fields, rows=(), size=1000, **more):
    """A REST resource. `fields` is a list, or text such as `id INTEGER, day DATE`; a row is a tuple or dict.

    Beside the API's keys, `more` may hold `partitions` (their ids), `has_row_policy`, a `refusal` that
    every query gets, and `is_hidden` if only a view may read it.
    """
    if isinstance(fields, str):
        fields = [field(*each.split()) for each in fields.split(",")]
    names = [each["name"] for each in fields]
    rows = [row if isinstance(row, dict) else dict(zip(names, row, strict=True)) for row in rows]
    sizes = {"numRows": str(len(rows)), "numBytes": str(int(size))}
    resource = {"tableReference": {"tableId": name}, "type": "TABLE", "schema": {"fields": fields}}
    return resource | sizes | {"rows": rows} | more


def view(name, fields, sql, is_legacy=False):
    return table(name, fields, size=0, type="VIEW", view={"query": sql, "useLegacySql": is_legacy})


def routine(name, body, parameters="x", kind="SCALAR_FUNCTION", **more):
    """A function. `body` is also what a remote one answers. With `is_hidden`, it can only be called."""
    arguments = [{"name": each, "argumentKind": "ANY_TYPE"} for each in parameters.split()]
    resource = {"routineReference": {"routineId": name}, "routineType": kind, "arguments": arguments}
    code = {} if "remoteFunctionOptions" in more else {"language": "SQL", "definitionBody": body}
    return resource | code | {"sql": body} | more


def model(name, is_remote=False, **more):
    remote = {"remoteModelInfo": {"connection": "projects/p/locations/us/connections/c"}}
    return {"modelReference": {"modelId": name}} | (remote if is_remote else {}) | more


def _snapshot(shared_data, name):
    snapshot = json.loads((shared_data / "bigquery" / f"{name}.json").read_text())
    tables = {each["tableReference"]["tableId"]: each for each in snapshot["tables"]}
    for each in tables.values():
        rows = each.pop("sampleRows")
        each.update(rows=rows, numRows=str(len(rows)), numBytes=str(GIB // 100))
    return f"{snapshot['project']}.{snapshot['dataset']}", tables


def ga4(shared_data, shard_bytes, shard_rows=None):
    """The arguments of `add` for the latest eight days."""
    dataset, tables = _snapshot(shared_data, "ga4_obfuscated_sample_ecommerce")
    events, shards = tables["events_"], []
    for day in events["shards"][-8:]:
        rows = [row for row, of in zip(events["rows"], events["sampleRowShards"], strict=True) if of == day]
        count = str(shard_rows or len(rows))
        shards.append(table(f"events_{day}", events["schema"]["fields"], rows, shard_bytes, numRows=count))
    return dataset, *shards


def stackoverflow(shared_data):
    dataset, tables = _snapshot(shared_data, "stackoverflow")
    for name, gib in _STACKOVERFLOW_GIB.items():
        rows = [{**row, "id": int(row["id"]) + n * 10**8} for n in range(4) for row in tables[name]["rows"]]
        tables[name].update(rows=rows, numBytes=str(int(gib * GIB)), numRows=str(int(gib * 3e6)))
    return dataset, *tables.values()


def crypto_bitcoin(shared_data):
    dataset, tables = _snapshot(shared_data, "crypto_bitcoin")
    months = [f"{year}{month:02}01" for year in range(2009, 2027) for month in range(1, 13)]
    tables["transactions"].update(numBytes=str(2200 * GIB), numRows="1200000000", partitions=months)
    tables["blocks"].update(numBytes=str(GIB // 4), numRows="900000")
    return dataset, *tables.values()
