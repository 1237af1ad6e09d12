"""What the frozen bundle was made from: a database, a dbt project, a query log, and people's edits."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

from tests.support.manifests import data_test, model, save_manifest

HERE = Path(__file__).parent
FROZEN_AT = 1_798_761_600  # 2027-01-01
PRIVATE = "members.band"
REJECTED = "bookings.court_id = courts.court_id"
ADDED = "bookings.led_by = coaches.coach_id"
DECISION = "Rain has been its own state since June."
EDITS = [
    ("tables/bookings", "Scripted overview of bookings.", "A booking is made for one hour."),
    ("tables/bookings", "Scripted meaning of price.", "In euros, with tax."),
    ("tables/courts", "description: Scripted description of courts.", "description: Where we play."),
    ("tables/coaches", "Scripted meaning of sport.", "What they teach."),
    ("tables/members", "\ntitle:", "\nsteward: front desk\ntitle:"),
]
QUERIES = [
    "SELECT plan, COUNT(*) AS members FROM members WHERE NOT is_test GROUP BY plan",
    "SELECT m.plan, COUNT(*) AS n FROM bookings b JOIN members m ON m.id = b.member_id"
    " WHERE NOT m.is_test AND b.deleted_at IS NULL GROUP BY 1",
    "SELECT day, SUM(price) AS takings FROM bookings WHERE deleted_at IS NULL GROUP BY day",
]


def build_database(folder):
    with closing(sqlite3.connect(folder / "club.sqlite")) as connection:
        connection.executescript((HERE / "club.sql").read_text())
    return folder / "club.sqlite"


def origins(folder):
    """Writes the manifest and the query log, and gives the flags that name them."""
    sql = "select id as member_id, plan as level, plan = 'full' as is_full from main.members"
    plans = {"member_id": "The member.", "level": "What they pay for."}
    manifest = save_manifest(
        folder,
        model("members", columns={"plan": "The kind of membership."}, relation_name="main.members"),
        model("bookings", meta={"owner": "front desk"}),
        model("member_plans", columns=plans, reads=["members"], compiled_code=sql, description="Each plan."),
        data_test("unique", "member_plans", "member_id"),
        data_test("relationships", "member_plans", "member_id", parent="members", field="id"),
        data_test("accepted_values", "bookings", "state", values=["held", "cancelled"]),
        data_test("accepted_values", "members", "band", values=["ochre", "umber"]),
        semantic_models={
            "semantic_model.shop.bookings": {
                "name": "bookings",
                "primary_entity": "booking",
                "depends_on": {"nodes": ["model.shop.bookings"]},
                "measures": [{"name": "price", "agg": "average"}],
            }
        },
        metrics={
            "metric.shop.usual_price": {
                "name": "usual_price",
                "label": "Usual price",
                "description": "What a booking costs on average.",
                "type": "simple",
                "type_params": {"measure": {"name": "price"}},
                "depends_on": {"nodes": ["semantic_model.shop.bookings"]},
            }
        },
    )
    rows = ({"query": sql, "user": user, "count": 5} for sql in QUERIES for user in ("desk", "finance"))
    (folder / "queries.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return ["--dbt", manifest, "--query-log", folder / "queries.jsonl"]
