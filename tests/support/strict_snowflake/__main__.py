"""Sign-in, sessions, the warehouse and cancelling. `python -m tests.support.strict_snowflake PORT`"""

import asyncio
import gzip
import hashlib
import json
import logging
import re
import sys
from base64 import b64encode, urlsafe_b64decode
from collections import defaultdict
from contextlib import suppress
from datetime import datetime
from uuid import uuid4

import uvicorn
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding
from fakesnow import transforms
from fakesnow.server import query_request, shared_fs, to_token
from fakesnow.server import sessions as connections
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from .database import Database, missing
from .grammar import Refusal, judge, name_of, unfit, unmarked, with_marks, words_of

PASSWORD, TOKEN = "s3cret-of-the-tests", "t0ken-of-the-tests"
_PARAMETERS = re.compile(
    r"QUERY_TAG|STATEMENT_TIMEOUT_IN_SECONDS|ABORT_DETACHED_QUERY|MULTI_STATEMENT_COUNT|ROWS_PER_RESULTSET"
    r"|QUOTED_IDENTIFIERS_IGNORE_CASE|CLIENT_\w+|TIMEZONE|(DATE|TIME|TIMESTAMP_(N|L|)TZ)_OUTPUT_FORMAT"
    r"|(DATE|TIME|TIMESTAMP)_INPUT_FORMAT|TIMESTAMP_TYPE_MAPPING"
)
# What fakesnow lacks, in words that it has.
_RESPELT = {
    r"REGEXP_INSTR\(COLLATE\((.*?), ''\), ('[^']*')\) > 0": r"REGEXP_MATCHES(\1, \2)",
    r"SAMPLE SYSTEM": "SAMPLE BERNOULLI",  # its blocks are larger than a test's tables
    r"SNOWFLAKE\.ACCOUNT_USAGE\.QUERY_HISTORY": "MAIN.HISTORY",
    r"TABLE\(\w+\.INFORMATION_SCHEMA\.QUERY_HISTORY\(.*?\)\)": "MAIN.HISTORY",
}
transforms.trim_cast_varchar = lambda node: node  # it would make a plain TRIM of every LTRIM
databases, sessions, running, idle = {}, {}, {}, defaultdict(list)


async def body_of(request):
    body = await request.body()
    return json.loads(gzip.decompress(body) if request.headers.get("Content-Encoding") == "gzip" else body)


def failure(code, message, state="08001"):
    data = {"errorCode": f"{code:06}", "sqlState": state}
    return JSONResponse({"success": False, "code": f"{code:06}", "message": message, "data": data})


def is_signed(token, public_key, user):
    key = serialization.load_pem_public_key(public_key.encode())
    der = key.public_bytes(serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo)
    signed, _, signature = token.rpartition(".")
    with suppress(Exception):
        key.verify(urlsafe_b64decode(signature + "=="), signed.encode(), padding.PKCS1v15(), hashes.SHA256())
        issuer = json.loads(urlsafe_b64decode(signed.partition(".")[2] + "=="))["iss"]
        return issuer == f"{user}.SHA256:{b64encode(hashlib.sha256(der).digest()).decode()}"
    return False


async def login(request):
    given, asked = (await body_of(request))["data"], request.query_params
    database = databases.get(name_of(words_of(asked["databaseName"])[0]))
    way = given.get("AUTHENTICATOR", "PASSWORD")
    if way == "SNOWFLAKE_JWT":
        user = f"{given['ACCOUNT_NAME']}.{given['LOGIN_NAME']}".upper()
        if not is_signed(given["TOKEN"], database.state["public_key"], user):
            return failure(390144, "JWT token is invalid.")
    elif way == "PROGRAMMATIC_ACCESS_TOKEN":
        if given["TOKEN"] != TOKEN:
            return failure(394400, "Programmatic access token is invalid.")
    elif given.get("PASSWORD") != PASSWORD:
        return failure(390100, "Incorrect username or password was specified.")
    if (role := asked.get("roleName", "READER").upper()) != "READER":
        return failure(
            390189, f"Role '{role}' specified in the connect string does not exist or not authorized."
        )
    if wrong := [name for name in given["SESSION_PARAMETERS"] if not _PARAMETERS.fullmatch(name)]:
        return failure(1006, f"invalid parameter '{wrong[0]}'")
    warehouse = asked.get("warehouse", "").upper()
    info = {"databaseName": database and database.name, "roleName": role}
    info["warehouseName"] = warehouse if warehouse in ("WH", "MANUAL") else None
    sessions[token := uuid4().hex] = session = info | given["SESSION_PARAMETERS"]
    session |= {"way": way, "secondary_roles": "ALL", "platform": given["CLIENT_ENVIRONMENT"].get("PLATFORM")}
    if database:
        database.state["logins"].append(session)
    data = {"token": token, "masterToken": token, "sessionId": 1, "sessionInfo": info}
    data["parameters"] = [{"name": "CLIENT_SESSION_KEEP_ALIVE_HEARTBEAT_FREQUENCY", "value": 3600}]
    return JSONResponse({"success": True, "data": data})


def as_result(records):
    """SHOW and its like answer in JSON."""

    def type_of(name):
        kinds = {type(record[name]) for record in records}
        return "timestamp_ltz" if datetime in kinds else "fixed" if int in kinds else "text"

    def cell(value):
        return value and f"{value.timestamp():.3f}" if isinstance(value, datetime | None) else str(value)

    empty = dict.fromkeys(("length", "precision", "byteLength"))
    types = [
        empty | {"name": name, "type": type_of(name), "scale": 3 * (name == "created_on"), "nullable": True}
        for name in (records[0] if records else ["name"])
    ]
    data = {"queryResultFormat": "json", "rowtype": types, "total": len(records), "queryId": str(uuid4())}
    data |= {"rowset": [list(map(cell, each.values())) for each in records], "statementTypeId": 0x4400}
    data["parameters"] = [{"name": "TIMEZONE", "value": "UTC"}]
    return JSONResponse({"success": True, "data": data})


async def query(request):
    session, body = sessions[to_token(request)], await body_of(request)
    database, sql = databases[session["databaseName"]], body["sqlText"]
    if database.state.get("is_down"):
        return JSONResponse({}, 503)
    database.state["sent"].append(sql)
    try:
        return await answer(
            database, session, sql, body.get("parameters") or {}, request.query_params["requestId"]
        )
    except Refusal as refusal:
        database.state["refused"].append([str(refusal), sql])
        return failure(refusal.code, str(refusal), refusal.state)


async def answer(database, session, sql, parameters, request_id):
    words = words_of(sql)
    if ";" in words[:-1]:
        raise Refusal(8, "Actual statement count 2 did not match the desired statement count 1.", "0A000")
    if words[:2] == ["SELECT", "CURRENT_SECONDARY_ROLES"]:
        return as_result([{"roles": json.dumps({"roles": database.state["fixed_roles"], "value": "ALL"})}])
    if words == ["USE", "SECONDARY", "ROLES", "NONE"]:
        if "fixed_roles" in database.state:
            raise Refusal(3107, "Current session is restricted. USE ROLE not allowed.", "42501")
        session["secondary_roles"] = "NONE"
        return as_result([{"status": "Statement executed successfully."}])
    if words[0] in ("SHOW", "DESCRIBE", "ALTER"):
        return as_result(await asyncio.to_thread(getattr(database, words[0].lower()), words))
    if is_explained := words[:3] == ["EXPLAIN", "USING", "JSON"]:
        words, sql = words[3:], sql.partition("JSON")[2]
        if "INFORMATION_SCHEMA" in words:
            raise Refusal(3001, "EXPLAIN command has insufficient privilege on object", "42501")
        if words[1] in ("*", "SYSTEM$LAST_CHANGE_COMMIT_TIME"):
            return as_result(database.plan(words))
        sql = f"{sql} LIMIT 0"
    elif not session["warehouseName"]:
        raise Refusal(606, "No active warehouse selected in the current session.", "57P03")
    else:
        database.state["on_warehouse"] += 1
    if "TAG_REFERENCES_ALL_COLUMNS" in words:
        return as_result(database.tags(words[words.index("TAG_REFERENCES_ALL_COLUMNS") + 2]))
    if "QUERY_HISTORY" in words:
        if database.state["history"] not in ("account", *(["own"] if "RESULT_LIMIT" in words else [])):
            raise missing("SNOWFLAKE.ACCOUNT_USAGE")
    else:
        judge(words, {name for (_, name), each in database.relations.items() if each.text})
    # Any other statement runs too, since no session is read-only.
    result = await computed(database, sql, request_id, session["STATEMENT_TIMEOUT_IN_SECONDS"])
    if is_explained:
        return as_result(database.plan(words))
    if database.state.get("keeps_ours"):
        database.remember(sql, "READER", session.get("QUERY_TAG", ""))
    for column in result["data"]["rowtype"]:
        column["name"] = unmarked(column["name"])
    return JSONResponse(result)


async def computed(database, sql, request_id, seconds):
    """By fakesnow's server, on a connection for this statement alone."""
    for old, new in _RESPELT.items():
        sql = re.sub(old, new, sql)
    if not idle[database.name]:
        connections[token := uuid4().hex] = shared_fs.connect(database.name, "PUBLIC")
        idle[database.name].append(token)
    token = idle[database.name].pop()
    request = Request(
        {"type": "http", "headers": [(b"authorization", f'Snowflake Token="{token}"'.encode())]}
    )
    request._body = json.dumps({"sqlText": with_marks(sql)}).encode()
    running[request_id] = aborted = asyncio.Event()
    database.state["running"].append(sql)
    work, abort = asyncio.create_task(query_request(request)), asyncio.create_task(aborted.wait())
    await asyncio.wait([work, abort], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
    is_stopped = not work.done()
    while not work.done():
        connections[token]._duck_conn.interrupt()
        await asyncio.sleep(0.01)
    abort.cancel()
    del running[request_id]
    database.state["running"].remove(sql)
    idle[database.name].append(token)
    if is_stopped and aborted.is_set():
        raise Refusal(604, "SQL execution canceled", "57014")
    if is_stopped:
        raise Refusal(630, "Statement reached its statement or warehouse timeout and was canceled.", "57014")
    result = json.loads(work.result().body)
    if not result["success"]:
        raise unfit(unmarked(result["message"]))
    return result


async def abort(request):
    if event := running.get((await body_of(request))["requestId"]):
        event.set()
    return JSONResponse({"success": True})


async def control(request):
    """For tests: calls a method of a database, which is made if it is new, and gives its state."""
    name, method, arguments = await request.json()
    database = databases[name] = databases.get(name) or Database(name)
    if method == "drop":
        database.duck(f"DETACH {databases.pop(name).name}")
    elif method == "set":
        database.state |= arguments[0]
    else:
        await asyncio.to_thread(getattr(database, method), *arguments)
    return JSONResponse(database.state)


routes = {"/session/v1/login-request": login, "/queries/v1/query-request": query, "/control": control}
routes |= {"/queries/v1/abort-request": abort, "/session": lambda _: JSONResponse({"success": True})}
logging.getLogger("fakesnow.server").setLevel(logging.ERROR)
uvicorn.run(
    Starlette(debug=True, routes=[Route(path, each, methods=["POST"]) for path, each in routes.items()]),
    host="127.0.0.1",
    port=int(sys.argv[1]),
    log_level="warning",
)
