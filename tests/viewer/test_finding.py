"""Search and filters, the keyboard, themes and narrow screens."""

from tests.viewer.samples import SHOP, concept


def test_search_covers_titles_ids_tags_columns_and_text(show, viewer):
    page = show(SHOP)
    expected = {
        "ORDERS": ["Orders", "customers__orders", "Customers"],  # the title first, the mention last
        "datasets/sh": ["The shop"],
        "people": ["Customers"],
        "post_code": ["Orders"],
        "grosse": ["Customers"],
        "注文": ["売上"],
        "ｓａｌｅｓ\u3000bought": ["Orders"],
        ".md": [],
        "(.*": [],
    }
    for query, titles in expected.items():
        page.fill("#search", query)
        assert viewer.texts("#results .name") == titles, query
    assert viewer.texts("#results .empty strong") == ["Nothing matches"]


def test_a_result_says_why_and_a_column_opens_at_its_row(show, viewer):
    page = show(SHOP)
    page.fill("#search", "grosse")
    assert viewer.texts("#results mark") == ["Größe"]
    assert viewer.nodes("node.dimmed") == [node for node in viewer.nodes() if node != "tables/customers"]
    page.fill("#search", "post_c")
    assert viewer.texts("#results small") == ["Column shipping.post_code"]
    page.press("#search", "Enter")
    assert viewer.texts("tr.found td:first-child") == ["shipping.post_code"]


def test_filters_narrow_the_tree_the_graph_and_the_search(show, viewer):
    page = show(SHOP)
    both = ["tables/customers", "tables/orders"]
    for name, value, ids in [
        ("type", "BigQuery Table", both),
        ("tag", "people", both[:1]),
        ("trust", "human-reviewed", both[1:]),
        ("trust", "stale", both[:1]),
    ]:
        page.select_option(f"[name={name}]", value)
        assert viewer.nodes() == ids
        assert len(viewer.texts("#tree a")) == len(ids)
        page.click("text=Clear")
    page.click("#legend >> text=BigQuery Table")
    page.fill("#search", "orders")
    assert viewer.texts("#tally span, #results .name") == ["2 of 5 concepts", "Orders", "Customers"]


def test_a_tag_in_a_document_is_a_filter(show, viewer):
    show(SHOP, "#tables/customers").click(".tag >> text=people")
    assert viewer.texts("#tree a") == ["Customers"]


def test_long_lists_come_in_pages_and_still_show_the_open_concept(show, viewer):
    page = show({f"n/{number}.md": concept() for number in range(130)}, "#n/70")
    assert viewer.texts("#tree [aria-current], #tree .more") == ["Show more (50)", "70", "Show more (30)"]
    page.click("#tree .more >> nth=1")
    page.click("#tree .more")
    assert viewer.texts("#tree a") == [str(number) for number in range(130)]


def test_the_keyboard_reaches_search_tree_document_and_graph(show, viewer):
    page = show(SHOP)

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    press("Tab", "Enter")
    assert page.evaluate("document.activeElement.id") == "document"
    press("/", "ArrowDown", "ArrowLeft", "ArrowDown")
    assert viewer.texts(":focus .name") == ["references"]
    press("ArrowUp", "ArrowRight", "ArrowDown", "Enter")
    assert viewer.texts("h1") == ["The shop"]
    press("/", *"custom", "ArrowDown", "Enter")
    assert viewer.texts("h1") == ["Customers"]

    viewer.settle()
    page.focus("#graph")
    for key in ("ArrowLeft", "ArrowRight", "ArrowUp"):
        if viewer.nodes(".pointed") in ([], ["tables/customers"]):
            press(key)
    press("Enter", "+")
    assert viewer.texts("h1") == viewer.texts("#cursor") != ["Customers"]
    assert viewer.graph("cy.zoom()") > 1


def test_the_theme_follows_the_system_until_the_reader_chooses(show, viewer):
    def colours():
        body = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return body, viewer.graph("cy.edges()[0].style('line-color')")

    page = show(SHOP)
    light = colours()
    page.emulate_media(color_scheme="dark")
    page.wait_for_selector("[data-theme=dark]")
    assert all(dark != bright for dark, bright in zip(colours(), light, strict=True))
    page.click("#theme")
    page.reload()
    assert colours() == light


def test_a_narrow_screen_shows_one_pane_at_a_time(show, viewer):
    def panes():
        return [pane for pane in ("#sidebar", "#document", "#graph", "#joins") if page.is_visible(pane)]

    viewer.page.set_viewport_size({"width": 375, "height": 700})
    page = show(SHOP)
    assert panes() == ["#sidebar"]
    page.click("#tree >> text=Orders")
    assert panes() == ["#document"]
    assert page.eval_on_selector("#document", "panel => panel.scrollWidth") == 375
    page.click("#views >> text=Graph")
    viewer.click_node("tables/customers")
    assert (panes(), viewer.texts("#peek strong")) == (["#graph"], ["Customers"])
    page.click("#peek >> text=Read")
    assert (panes(), viewer.texts("h1")) == (["#document"], ["Customers"])
