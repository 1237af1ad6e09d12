"""Whatever is built on a private column, and however the runs follow one another, no value gets out."""

import os
import subprocess
from random import Random

import pytest

from tests.support.chains import MARK, Chain, parrot

SEEDS = [*range(16), 1032, 1056, 2056, 2180, 2199, 2229, 2107, 3203]  # the high ones reach rare merges
if chosen := os.environ.get("LEAK_SEEDS"):
    SEEDS = range(*map(int, chosen.split()))


class Story:
    def __init__(self, team, seed):
        self.team, self.random, self.steps = team, Random(seed), []
        self.chain = Chain(team, self.random)
        self.strategy = self.random.choice([[], [], ["-X", "theirs"], ["-X", "ours"]])
        # Such a strategy may throw away the only record of which other tables the model has read.
        team.model.respond = parrot(self.chain, Random(seed), looks_around=not self.strategy)

    def git(self, *arguments):
        names = ["-c", "user.name=t", "-c", "user.email=t@example.com"]
        subprocess.run(["git", "-C", self.team.bundle, *names, *arguments], capture_output=True)

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-m", "run")

    def some_flags(self):
        random, table = self.random, self.random.choice(self.chain.links).table
        flags = random.choice(
            [
                [],
                [],
                ["--include", table],
                ["--exclude", table],
                ["--concept", f"tables/{table}"],
                ["--force"],
            ]
        )
        if random.random() < 0.5:
            flags += ["--dbt", self.chain.manifest(is_compiled=random.random() < 0.6)]
        return flags + random.choice([[], [], ["--model", "none"]])

    def run(self, *flags):
        """Gives all that the run put anywhere."""
        team, summary = self.team, self.team.bundle.parent / "summary.md"
        self.steps.append(" ".join(map(str, flags)))
        team.model.requests.clear()
        ran = team.cli(*team.command("--json", "--summary", summary, *flags))
        assert ran.status in (0, 1), (self.steps, ran)
        places = {path: data.decode() for path, data in team.files().items() if not path.startswith(".git/")}
        places |= {f"request {at}": request.body for at, request in enumerate(team.model.requests)}
        return places | {"report": ran.out + ran.err, "summary": summary.read_text()}

    def run_without_a_leak(self, *flags):
        places = self.run(*flags)
        leaks = {
            name: text[max(0, m.start() - 80) : m.end()]
            for name, text in places.items()
            if (m := MARK.search(text))
        }
        assert not leaks, "\n".join(map(str, [*self.chain.links, *self.steps, *leaks.items()]))

    def publish_and_branch(self):
        assert MARK.search(self.run("--dbt", self.chain.manifest(is_compiled=True))["tables/t0.md"])
        self.team.cli("visualize", "--bundle", self.team.bundle, "--libraries", "cdn")
        self.git("init", "-b", "main")
        self.commit()
        self.git("checkout", "-b", "before")
        self.team.sql("INSERT INTO t0 VALUES (99, 'odd', 'Mark5x', 1)")
        self.run(*self.random.choice([["--force"], ["--refresh-after", "0"]]))
        self.commit()
        self.git("checkout", "main")

    def make_private(self):
        link = self.random.choice([link for link in self.chain.links if link.is_same])
        by_flag = ["--private-column", f"{link.table}.{link.column}"] if self.random.random() < 0.6 else []
        self.chain.marked = None if by_flag else link
        # Without compiled SQL, nothing can show that a model's input has the same values.
        self.run_without_a_leak(*self.some_flags(), *by_flag, "--dbt", self.chain.manifest(is_compiled=True))

    def merge(self):
        self.commit()
        self.steps.append(f"merge {self.strategy}")
        self.git("merge", *self.strategy, "before")


@pytest.mark.parametrize("seed", [pytest.param(n, marks=[pytest.mark.slow] * (n > 1)) for n in SEEDS])
def test_no_mark_is_anywhere(team, seed):
    story = Story(team, seed)
    if has_branch := story.random.random() < 0.7:
        story.publish_and_branch()
    story.make_private()
    for _ in range(5):
        event = story.random.choice(("rename", "rename", "merge", "week", "nothing"))
        if event == "rename":
            story.steps.append(f"rename to {story.chain.rename()}")
        elif event == "merge" and has_branch:
            has_branch = story.merge()
        elif event == "week":
            team.wait(days=8)
        story.run_without_a_leak(*story.some_flags())
    story.run_without_a_leak()
    assert "`north`" in team.text("tables/sites"), story.steps
    assert "`refunded`" in team.text("tables/orders"), story.steps
