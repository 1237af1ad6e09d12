import pytest

STAFF = """
CREATE TABLE staff (id INTEGER PRIMARY KEY, team TEXT, band TEXT);
INSERT INTO staff SELECT id, iif(id % 2, 'red', 'blue'), 'MARK' || (id % 3) FROM orders;
"""


class Office:
    """The team, with a table whose `band` holds marks."""

    def __init__(self, team):
        self.team = team
        team.sql(STAFF)

    def run(self, *flags):
        """Gives the reason for each newly withheld column."""
        self.summary = self.team.bundle.parent / "summary.md"
        self.report = self.team.enrich("--summary", self.summary, *flags)
        return {
            f"{w['concept'].removeprefix('tables/')}.{w['column']}": w["reason"]
            for w in self.report["withheld"]
        }

    def places_of(self, text="MARK"):
        told = {"report": str(self.report), "summary": self.summary.read_text()}
        told |= {
            request.subject: request.body for request in self.team.model.requests if text in request.body
        }
        return self.team.holds(text) + [name for name, said in told.items() if text in said]

    def notices(self, concept_id):
        return " ".join(each["message"] for each in self.report["notices"] if each["subject"] == concept_id)


@pytest.fixture
def office(team):
    return Office(team)
