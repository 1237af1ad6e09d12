"""How many planted traps are found, how many clean tables get one, and what traps cost on BigQuery."""

import tempfile
from contextlib import closing
from pathlib import Path

from benchmarks.figures import Figure, run_command
from reference_agent.catalog.traps import stated, suspected
from reference_agent.engines import SourceOptions, open_source
from tests.support.needs import SHARED_DATA
from tests.support.strict_bigquery.server import StrictBigQuery
from tests.support.strict_bigquery.tables import crypto_bitcoin, ga4, stackoverflow
from tests.support.trap_trials import gist, traps_of
from tests.support.trap_warehouses import SUBJECTS, warehouse

SEEDS = range(1, 4)  # the tests use 0


def measure() -> list[Figure]:
    found, plain, alarms, right, doubts = [], [], [], [], []
    with tempfile.TemporaryDirectory() as folder:
        for subject in SUBJECTS:
            for seed in SEEDS:
                house = warehouse(subject, seed)
                path = house.save(Path(folder, f"{subject}{seed}.sqlite"))
                with closing(open_source("sqlite", SourceOptions(str(path)))) as source:
                    detected = traps_of(source, source.read_catalog())
                for name, planted in house.planted.items():
                    traps = detected[name]
                    found += [trap in gist(traps) for trap in gist(planted)]
                    plain += [trap in gist(stated(traps)) for trap in gist(planted)]
                    right += [trap in gist(planted) for trap in gist(stated(traps))]
                    doubts += [trap in gist(planted) for trap in gist(suspected(traps))]
                    if not planted:
                        alarms.append(bool(traps))
    return [
        share("Planted traps found", found, at_least=0.9),
        share("Planted traps found as stated", plain, at_least=0.9),
        Figure("Planted traps that are only suspected", sum(doubts)),
        Figure("Suspected traps that were not planted", len(doubts) - sum(doubts)),
        share("Stated traps that were planted", right, at_least=0.95),
        share("Clean tables with a trap", alarms, at_most=0.05),
        *(costs() if SHARED_DATA.is_dir() else ()),
    ]


def share(name: str, outcomes: list[bool], **target: float) -> Figure:
    return Figure(f"{name} ({sum(outcomes)} of {len(outcomes)})", sum(outcomes) / len(outcomes), **target)


def costs() -> list[Figure]:
    figures = []
    recipes = {
        "GA4": ga4(SHARED_DATA, 40 * 2**20),
        "Stack Overflow": stackoverflow(SHARED_DATA),
        "Bitcoin": crypto_bitcoin(SHARED_DATA),
    }
    for name, (dataset, *tables) in recipes.items():
        with StrictBigQuery() as server, tempfile.TemporaryDirectory() as out:
            server.add(dataset, *tables)
            flags = ("--source", "bq", "--dataset", dataset, "--out", out, "--model", "none")
            run_command("enrich", *flags, env={"BIGQUERY_EMULATOR_HOST": server.url})
        on_traps = sum(job.billed for job in server.jobs if " AS _label," in job.sql)
        added = on_traps / (server.billed - on_traps)
        figures.append(Figure(f"{name}: bytes that traps and patterns add", added, "×", at_most=0.5))
        figures.append(Figure(f"{name}: statements refused", len(server.refusals), at_most=0))
    return figures
