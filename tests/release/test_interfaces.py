"""What release 0.1.0 offered still works. Anything may be added, as long as it is optional."""

import json

import pytest

from tests.release import scene, surface

RELEASED = json.loads((scene.HERE / "interfaces.json").read_text())


@pytest.mark.parametrize("command", RELEASED["commands"])
def test_the_flags_stay(command):
    released, today = RELEASED["commands"][command], surface.commands()[command]
    assert set(released) <= set(today)
    for name, now in today.items():
        was = released.get(name, {})
        renames_a_required_flag = (command, name) == ("enrich", "--bundle")
        assert not now["required"] or was.get("required") or renames_a_required_flag, name
        assert now["many"] or not was.get("many"), name
        if "takes_value" in was:
            assert now["takes_value"] == was["takes_value"], name
            assert not now["choices"] or set(was["choices"]) <= set(now["choices"]), name
            assert was["default"] in (None, now["default"]), name


@pytest.mark.parametrize("name", RELEASED["python"])
def test_the_python_api_stays(name):
    was, now = RELEASED["python"][name], surface.python_api()[name]
    if "attributes" in was:
        assert set(was["attributes"]) <= set(now["attributes"]) and was["is_error"] == now["is_error"]
        return
    in_order = [parameter["name"] for parameter in was["parameters"] if parameter["positional"]]
    assert [p["name"] for p in now["parameters"] if p["positional"]][: len(in_order)] == in_order
    old, new = ({p["name"]: p["default"] for p in each["parameters"]} for each in (was, now))
    assert set(old) <= set(new)
    for parameter, default in new.items():
        if parameter not in old:
            assert default is not None, f"{parameter} is new, and so needs a default"
        elif old[parameter] not in (None, "None"):
            assert default == old[parameter], parameter
        elif old[parameter] == "None":
            assert default in ("None", "()"), parameter


def test_the_mcp_tools_stay(frozen):
    today = surface.mcp_tools(frozen.bundle)
    for name, was in RELEASED["mcp"].items():
        assert set(today[name]["required"]) <= set(was["required"]), name
        for argument, types in was["arguments"].items():
            assert set(types) <= set(today[name]["arguments"][argument]), (name, argument)


def test_the_json_fields_stay(frozen, model_server):
    today = surface.json_fields(frozen.database, frozen.bundle, model_server)
    lost = {command: set(fields) - set(today[command]) for command, fields in RELEASED["json"].items()}
    assert not any(lost.values()), lost
