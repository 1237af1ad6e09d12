"""The graph of links and the joins view."""

import itertools
import random

from tests.viewer.samples import SHOP, concept, entry, join, table

JOINS = "#index?view=joins"


def overlapping(page, selector):
    boxes = page.eval_on_selector_all(
        selector, "all => all.map((one) => one.getBoundingClientRect().toJSON())"
    )
    assert len(boxes) > 5
    return [
        (a, b)
        for a, b in itertools.combinations(boxes, 2)
        if a["left"] < b["right"]
        and b["left"] < a["right"]
        and a["top"] < b["bottom"]
        and b["top"] < a["bottom"]
    ]


def linked_notes(count, folders):
    rng = random.Random(1)

    def path(number):
        return f"f{number % folders}/{number}.md"

    return {
        path(number): concept(
            f"[a](/{path(0)}) [b](/{path(rng.randrange(count))})", title=f"Note number {number}"
        )
        for number in range(count)
    }


def test_nodes_are_coloured_by_type_and_sized_by_links(show, viewer):
    show(SHOP)
    nodes = viewer.graph(
        "Object.fromEntries(cy.nodes().map((n) => [n.id().slice(0, -3), [n.data('colour'), n.width()]]))"
    )
    fixed = ("datasets/shop", "tables/orders", "references/joins/customers__orders")
    assert [nodes[key][0] for key in fixed] == ["#8b5cf6", "#3b82f6", "#10b981"]
    assert len({colour for colour, _ in nodes.values()}) == 4
    assert nodes["tables/orders"][1] > nodes["datasets/shop"][1] > nodes["用語"][1]
    assert viewer.nodes(".orphan") == ["用語"]
    assert viewer.texts("#legend > *") == [
        "BigQuery Table",
        "BigQuery Dataset",
        "Reference",
        "Note",
        "Join",
        "Orphan",
    ]


def test_an_orphan_is_what_nothing_links_to(show, viewer):
    exempt = {"old.md": concept(status="deprecated"), "answer.md": concept(type="Synthesis")}
    show({"a.md": concept("[b](b.md)"), "b.md": concept(""), **exempt})
    assert viewer.nodes(".orphan") == ["a"]


def test_edges_are_directed_and_a_click_lights_the_neighbours(show, viewer):
    show({"a.md": concept("[](b.md)"), "b.md": concept("[](c.md)"), "c.md": concept("[](b.md)")})
    heads = "[e.data('source'), e.style('source-arrow-shape'), e.style('target-arrow-shape')]"
    assert viewer.graph(f"cy.edges().map((e) => {heads})") == [
        ["a.md", "none", "triangle"],
        ["b.md", "triangle", "triangle"],
    ]
    viewer.click_node("a")
    assert viewer.texts("h1") == viewer.nodes(".selected") == ["a"]
    assert viewer.nodes(".dimmed") == ["c"]


def test_each_layout_differs_fits_the_pane_and_keeps_labels_apart(show, viewer):
    page = show(linked_notes(70, folders=3))
    pictures = set()
    for layout in ("cose", "concentric", "breadthfirst", "circle", "grid"):
        page.select_option("#layout", layout)
        places = viewer.graph("cy.nodes().map((node) => node.renderedPosition())")
        pane = page.locator("#graph").bounding_box()
        assert all(0 < place["x"] < pane["width"] and 0 < place["y"] < pane["height"] for place in places)
        assert overlapping(page, "#labels span") == [], layout
        pictures.add(str(places))
    assert len(pictures) == 5


def test_a_large_bundle_opens_on_folders_and_hubs_and_expands(show, viewer):
    page = show(linked_notes(400, folders=4))
    assert viewer.texts("#shown") == ["Showing 30 of 400 concepts"]
    assert viewer.nodes(".folder") == ["f0/index", "f1/index", "f2/index", "f3/index", "index"]
    opening = viewer.nodes()
    assert "f0/0" in opening
    viewer.click_node("f1/index")
    assert viewer.texts("#shown") == ["Showing 54 of 400 concepts"]
    assert {node.split("/")[0] for node in set(viewer.nodes()) - set(opening)} == {"f1"}
    page.click("text=Collapse all")
    assert viewer.nodes() == opening

    hidden = next(f"f2/{number}" for number in range(2, 400, 4) if f"f2/{number}" not in opening)
    page.goto(f"{page.url}#{hidden}")
    assert viewer.nodes(".selected") == [hidden]


def test_joins_show_their_columns_and_cardinality(show, viewer):
    odd = join(
        entry("my table", "boss", "my table", "id"), entry("my table", "zip", "places", "zip"), "junk", {}
    )
    page = show(
        SHOP | {"tables/my_table-1f.md": table(name="my table"), "references/joins/odd.md": odd}, JOINS
    )
    assert viewer.texts("#joins-shown") == ["4 tables, 3 joins"]
    assert viewer.texts(".join text")[:3] in (
        ["customer_id", "→ id", "N:1 · 97.7%"],
        ["id", "← customer_id", "1:N · 97.7%"],
    )
    assert viewer.texts(".join text")[3:] == ["boss", "→ id", "zip"]
    assert viewer.texts(".outside .title") == ["places"]
    assert page.locator(".line.unmeasured").count() == 2
    assert page.locator(".line[marker-start='url(#many)'][marker-end='url(#one)']").count() == 1

    page.click("a.entity:has-text('my table')")
    assert sorted(viewer.texts(".entity.dimmed .title")) == ["customers", "orders"]
    page.click(".join:has-text('97.7%')")
    page.click("#peek >> text=Read")
    assert viewer.texts("h1") == ["customers__orders"]


def test_other_tools_joins_are_read_from_links_and_names(show, viewer):
    files = {f"tables/{name}.md": table() for name in "abc"} | {
        "references/joins/linked.md": concept("[a](/tables/a.md) [b](/tables/b.md) `ON b.a_id = a.id`"),
        "references/joins/b__c.md": concept(),
        "references/joins/lonely.md": concept("[a](/tables/a.md)"),
        "references/metric.md": concept("[a](/tables/a.md) [c](/tables/c.md)"),
    }
    page = show(files, JOINS)
    assert page.locator(".join title").all_text_contents() == [
        "b to c, documented",
        "b (a_id) to a (id), documented",
    ]
    assert viewer.texts("#joins-shown") == ["3 tables, 2 joins"]


def test_a_large_schema_shows_the_tables_around_the_selection_without_overlaps(show, viewer):
    rng = random.Random(2)
    files = {f"tables/t{number}.md": table() for number in range(90)}
    for number in range(1, 90):
        files[f"joins/{number}.md"] = join(
            entry(f"t{number}", "parent_id", f"t{rng.randrange(number)}", "id")
        )
    page = show(files, JOINS)
    assert viewer.texts("#joins-shown")[0].startswith("Showing 40 of 90 tables")
    assert overlapping(page, ".entity .body, .join:not(.crowded) rect") == []
    hidden = min({f"t{number}" for number in range(90)} - set(viewer.texts(".entity .title")))
    page.fill("#search", hidden)
    page.press("#search", "Enter")
    assert viewer.texts(".entity.selected .title") == [hidden]
