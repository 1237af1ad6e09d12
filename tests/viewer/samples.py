"""Small bundles for the viewer's tests."""

import json


def concept(body="", type="Note", **fields):
    head = "".join(f"{key}: {json.dumps(value)}\n" for key, value in {"type": type, **fields}.items())
    return f"---\n{head}---\n\n{body}\n"


def table(body="", name=None, **fields):
    return concept(body, "BigQuery Table", **({"x-reference-agent-table": name} if name else {}), **fields)


def join(*entries, body=""):
    return concept(body, "Reference", **{"x-reference-agent-joins": list(entries)})


def entry(child, column, parent, to_column, **measured):
    return {"from": child, "columns": [column], "to": parent, "to_columns": [to_column], **measured}


SQL = "SELECT COUNT(*) -- all\nFROM orders WHERE total < 10 AND note = 'a&b'"
ORDERS = f"""One row for each order.[^docs] See [customers](customers.md) and [refunds](refunds.md).

# Schema

| Column | Type | Description | Nulls | Values |
|---|---|---|---|---|
| `order_id` | INT64 | The key. | 0% | 1 to 9 |
| `shipping.post_code` | ARRAY<STRING> | Where it goes.[^wiki] | 2% | `a\\|b` |

# Joins

* [customers](../references/joins/customers__orders.md)

# Common query patterns

```sql
{SQL}
```

[^docs]: From the **handbook**.
"""

SHOP = {
    "index.md": "Welcome to the shop.\n\n* [Tables](tables/index.md)\n",
    "log.md": "# History\n\n## 2026-01-02\n\n* **Update**: [Orders](tables/orders.md) gained a column.\n",
    "datasets/shop.md": concept(
        "[o](../tables/orders.md) [c](../tables/customers.md)", "BigQuery Dataset", title="The shop"
    ),
    "tables/orders.md": table(
        ORDERS,
        title="Orders",
        description="What was bought.",
        tags=["sales"],
        owner={"team": "finance"},
        sources=[{"id": "wiki", "title": "The wiki", "resource": "https://example.invalid/wiki"}],
        generated={"by": "process:x", "at": "2026-01-01"},
        verified={"by": "human:a", "at": "2026-02-01"},
    ),
    "tables/customers.md": table(
        "Those who place orders, by Größe. [Shop](/datasets/shop.md)",
        title="Customers",
        tags=["people", "sales"],
        stale_after="2020-01-01",
    ),
    "references/joins/customers__orders.md": join(
        entry("orders", "customer_id", "customers", "id", cardinality="many-to-one", match=0.977),
        body="[a](/tables/orders.md) [b](/tables/customers.md)",
    ),
    "用語.md": concept("売上は注文の合計です。", title="売上"),
}
