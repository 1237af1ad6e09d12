"""Small dbt manifests, in the shape that dbt writes."""

import json


def model(name, schema="main", columns=None, reads=(), **fields):
    """A column is given by its description, or by all its fields."""
    columns = {
        column: {"name": column, **({"description": said} if isinstance(said, str) else said)}
        for column, said in (columns or {}).items()
    }
    node = {"resource_type": "model", "package_name": "shop", "database": "main", "schema": schema}
    node |= {"name": name, "alias": name, "description": "", "columns": columns}
    return {
        f"model.shop.{name}": node | {"depends_on": {"nodes": [f"model.shop.{n}" for n in reads]}} | fields
    }


def data_test(kind, table, column=None, parent=None, config=None, **arguments):
    name = "_".join(filter(None, (kind, table, column, *map(str, arguments.get("values", ())))))
    return {
        f"test.shop.{name}": {
            "resource_type": "test",
            "name": name,
            "attached_node": f"model.shop.{table}",
            "column_name": column,
            "config": config or {},
            "depends_on": {"nodes": [f"model.shop.{each}" for each in (parent, table) if each]},
            "test_metadata": {"name": kind, "kwargs": {"column_name": column, **arguments}},
        }
    }


def save_manifest(folder, *nodes, **sections):
    path = folder / "manifest.json"
    merged = {node_id: node for each in nodes for node_id, node in each.items()}
    path.write_text(json.dumps({"metadata": {"dbt_version": "1.11.0"}, "nodes": merged, **sections}))
    return path
