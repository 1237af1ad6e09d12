"""`metric` in a running server on 2,000 tables, in processor time."""

import random
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.queries import multiply
from reference_agent.okf.bundle import Bundle
from reference_agent.retrieval.library import Library
from tests.support import query_pairs
from tests.support.metric_questions import define_all, question, spelled
from tests.support.trap_warehouses import SUBJECTS, warehouse

ASKED = 200


def measure() -> list[Figure]:
    house, chance, times = warehouse(SUBJECTS[0]), random.Random(0), []
    with tempfile.TemporaryDirectory() as scratch:
        multiply(house, query_pairs.bundle_of(house, Path(scratch)), bundle := Path(scratch) / "large")
        define_all(house, bundle)
        with closing(Library(Bundle(bundle))) as library:
            for names, by, where in (question(chance) for _ in range(ASKED)):
                start = time.process_time()
                library.metric_sql(names, *spelled(house, by, where))
                times.append(1000 * (time.process_time() - start))
    name = f"`metric` in a running server, 2,000 tables, median of {ASKED} random questions"
    slow = f"nine in ten: {sorted(times)[ASKED * 9 // 10]:.1f} ms"
    return [Figure(name, statistics.median(times), "ms", at_most=20, baseline=slow)]
