"""What a name in a query stands for: its fields, and the columns whose values it may show."""

from dataclasses import dataclass

from sqlglot import exp

from reference_agent.catalog import TableRef


@dataclass(frozen=True)
class Shape:
    """A relation, record or value."""

    fields: "dict[str, Shape] | None" = None  # None if they cannot be told; the name `*` if there are more
    origins: frozenset[tuple[TableRef, str]] = frozenset()  # the (table, column) whose values it may show
    is_copy: bool = False  # of its one origin, unchanged
    is_traced: bool = False  # it shows no values but those of its origins


def descend(shape: Shape, path: list[str]) -> Shape | None:
    for name in path:
        if shape.fields is None or (name not in shape.fields and "*" in shape.fields):
            return Shape()
        if name not in shape.fields:
            return None
        shape = shape.fields[name]
    return shape


def field_names(shape: Shape) -> list[str]:
    fields = (shape.fields or {}).items()
    return [full for name, inner in fields for full in (name, *(f"{name}.{n}" for n in field_names(inner)))]


def united(left: Shape, right: Shape, node: exp.SetOperation) -> Shape:
    if left.fields is None or node.args.get("by_name"):
        return Shape()
    others = list((right.fields or {}).values()) + [Shape()] * len(left.fields)
    pairs = zip(left.fields.items(), others, strict=False)
    is_aligned = len(left.fields.keys() - {"*"}) == len((right.fields or {}).keys() - {"*"})
    return Shape({name: either(one, other, is_aligned) for (name, one), other in pairs})


def either(one: Shape, other: Shape, is_sure: bool = True) -> Shape:
    """A value that comes from one or the other. The fields of records are paired by their places."""
    whole = Shape(None, other.origins, is_traced=other.is_traced)
    others = [*(other.fields or {}).values(), *[whole] * len(one.fields or ())]
    pairs = zip((one.fields or {}).items(), others, strict=False)
    fields = {name: either(field, partner, is_sure) for (name, field), partner in pairs}
    return Shape(
        fields or None, one.origins | other.origins, is_traced=is_sure and one.is_traced and other.is_traced
    )
