import pytest

from reference_agent.catalog import Kind
from reference_agent.documents.reading.schemas import described_table
from reference_agent.okf.document import Document

DOCUMENT = "---\ntype: DuckDB Table\n---\n\n# Schema\n\n| Column | Type |\n|---|---|\n| `gender` | {} |\n"


@pytest.mark.parametrize(
    ("type_name", "kind"),
    [
        ("ENUM('f', 'm', 'not updated')", Kind.TEXT),
        ("ENUM('intersex', 'other')", Kind.TEXT),
        ("TIME", Kind.TIME),
        ("TIMESTAMP", Kind.TIMESTAMP),
        ("BOOLEAN", Kind.BOOLEAN),
    ],
)
def test_a_dropped_table_has_the_kinds_that_privacy_goes_by(type_name, kind):
    document = Document.parse(DOCUMENT.format(type_name).encode())
    _, table = described_table("tables/people", document)
    assert table.columns[0].kind is kind
