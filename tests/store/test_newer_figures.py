import pytest

from reference_agent.store.newer_figures import has_only_newer_figures


@pytest.mark.parametrize(
    ("old", "new", "is_only_newer"),
    [
        ("Rows: 999", "Rows: 1,010", True),
        ("2024-01-01 to 2024-12-31 22:37:33", "2024-01-01 to 2025-01-01 08:00:00", True),
        ("as in `day >= '2024-12-01'`", "as in `day >= '2024-12-02'`", True),
        ("from `20240101` to `20241231`", "from `20240101` to `20250101`", True),
        ("`a` (under 1%), `b` (60%)", "`a` (1%), `b` (55%)", True),
        ("| 1.9% |", "| 26.3% |", False),
        ("| 0% |", "| 0.2% |", False),
        ("100% match", "99.9% match", False),
        ("`1` (50%)", "`2` (50%)", False),
        ("```sql\nLIMIT 1\n```", "```sql\nLIMIT 2\n```", False),
        ("`a`", "`a`, `b`", False),
        ("Rows: 5", "Rows: 5\nKey: id", False),
    ],
)
def test_what_counts_as_only_newer_figures(old, new, is_only_newer):
    assert has_only_newer_figures(old, new) == is_only_newer
