"""What a run found to be different in the data, as far as it matters to those who query it."""

from enum import StrEnum


class ChangeKind(StrEnum):
    """Worst first."""

    LOST_KEY = "lost-key"
    DUPLICATES = "duplicates"
    EMPTIED = "emptied"
    DROPPED = "dropped"  # a table or a column
    VOLUME = "volume"
    SCALE = "scale"
    GRAIN = "grain"
    STOPPED_GROWING = "stopped-growing"
    WEAKENED_JOIN = "weakened-join"
    BROKEN_RULE = "broken-rule"
    BROKEN_EXAMPLE = "broken-example"
    NULL_JUMP = "null-jump"
    VANISHED_CATEGORY = "vanished-category"
    NEW_CATEGORY = "new-category"
    NEW_TRAP = "new-trap"
