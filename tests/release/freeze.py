"""Writes `bundle/`. It records release 0.1.0, so only its code may run this.

mkdir /tmp/released && git archive 70aaa0b reference_agent viewer | tar -x -C /tmp/released
cd /tmp/released && PYTHONPATH=$OLDPWD $OLDPWD/.venv/bin/python -m tests.release.freeze
"""

import os
import shutil
import tempfile
from pathlib import Path

from reference_agent.cli import main
from tests.release import scene
from tests.support.findings import note, reference
from tests.support.model_server import Call, ModelServer, well_behaved

EDITS = [
    ("tables/orders", "Scripted overview of orders.", "Refunds stay in this table."),
    ("tables/orders", "Scripted meaning of total.", "In euros, with tax."),
    ("tables/customers", "description: Scripted description of customers.", "description: Who buys from us."),
    ("tables/customers", "\ntitle:", "\nsteward: sales  # ask them first\ntitle:"),
    ("tables/products", "Count the rows", "Size of the range"),
    ("tables/coupons", "Scripted meaning of percent.", ""),
    ("tables/index", "Scripted description of depots.", "Where parcels start."),
]
ADDITIONS = {
    "tables/orders": "\n# Month end\n\nFinance closes the month on the third working day.\n",
    "references/glossary/basket": "---\ntype: Reference\ntitle: Basket\n"
    "description: What is bought at once.\n---\n\nOne row of [orders](/tables/orders.md).\n",
}


def respond(request):
    if request.subject.startswith("Page: "):
        said = scene.SENTENCES
        join = {"table": "orders", "columns": ["promo"], "to_table": "coupons", "to_columns": ["id"]}
        sql = "SELECT SUM(total) AS net_revenue FROM orders WHERE status = 'paid'"
        references = [
            reference("Net revenue", said["metric"], kind="metric", sql=sql),
            reference("Coupon of an order", said["join"], kind="join", join=join),
        ]
        notes = [note(said["status"], "status"), note(said["table"])]
        return Call("record_findings", notes=notes, references=references, follow=[])
    call = well_behaved(request)
    if request.subject == "Concept: tables/orders":
        call.args["joins"] = [{"columns": ["origin"], "table": "depots", "to_columns": ["id"]}]
    return call


def run(*words):
    assert main([str(word) for word in words]) == 0


def write_bundle(database, bundle, model):
    model.respond = respond
    with scene.handbook() as site:
        source = ["--source", "sqlite", "--dataset", database]
        night = ["enrich", *source, "--out", bundle, "--web-seed", f"{site.url}/orders.html"]
        run(*night)
        for name, old, new in EDITS:
            text = (bundle / f"{name}.md").read_text()
            assert old in text
            (bundle / f"{name}.md").write_text(text.replace(old, new, 1))
        for name, text in ADDITIONS.items():
            (bundle / name).parent.mkdir(exist_ok=True)
            with (bundle / f"{name}.md").open("a") as file:
                file.write(text)
        run(*night)
    run("review", "tables/orders", "--by", "reviewer", "--bundle", bundle)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, ModelServer() as model:
        os.environ |= model.env | {"SOURCE_DATE_EPOCH": str(scene.FROZEN_AT), "XDG_CACHE_HOME": folder}
        database, bundle = scene.build_database(Path(folder)), Path(folder, "bundle")
        write_bundle(database, bundle, model)
        shutil.copytree(bundle, scene.HERE / "bundle")
