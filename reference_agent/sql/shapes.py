"""What a name in a query stands for: its fields, and the columns whose values it may show."""

from dataclasses import dataclass

from sqlglot import exp

from reference_agent.catalog import TableRef

Origins = frozenset[tuple[TableRef, str]]  # each a table and a column


@dataclass(frozen=True)
class Shape:
    """A relation, record or value."""

    fields: "dict[str, Shape] | None" = None  # None if they cannot be told; the name `*` if there are more
    origins: Origins = frozenset()  # the columns whose values it may show
    is_copy: bool = False  # of its one origin, unchanged
    is_traced: bool = False  # it shows no values but those of its origins
    same: Origins = frozenset()  # those of its origins whose values come through as they are
    is_assumed: bool = False  # to be a column of a table whose columns are not all known


def descend(shape: Shape, path: list[str]) -> Shape | None:
    for at, name in enumerate(path):
        if shape.fields is None:
            return Shape()
        if name not in shape.fields and (others := shape.fields.get("*")):
            origins = frozenset((table, ".".join(path[at:])) for table, _ in others.origins)
            return Shape(None, origins, is_traced=others.is_traced, same=origins, is_assumed=bool(origins))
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
    if any((side.fields or {}).get("*", Shape()).origins for side in (left, right)):  # of unknown width
        is_aligned = list(left.fields) == list(right.fields or ())
    fields = {name: either(one, other, is_aligned) for (name, one), other in pairs}
    return Shape(fields if is_aligned or "*" not in fields else fields | {"*": Shape()})


def either(one: Shape, other: Shape, is_sure: bool = True) -> Shape:
    """A value that comes from one or the other. The fields of records are paired by their places."""
    whole = Shape(None, other.origins, is_traced=other.is_traced)
    others = [*(other.fields or {}).values(), *[whole] * len(one.fields or ())]
    pairs = zip((one.fields or {}).items(), others, strict=False)
    fields = {name: either(field, partner, is_sure) for (name, field), partner in pairs}
    is_traced = is_sure and one.is_traced and other.is_traced
    same = one.same | other.same if is_sure else one.same
    return Shape(fields or None, one.origins | other.origins, is_traced=is_traced, same=same)
