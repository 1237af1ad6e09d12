"""Nothing in a bundle runs or loads. The `viewer` fixture fails any test whose page asks for anything."""

import random

from reference_agent.visualization import visualize
from reference_agent.visualization.libraries import pinned
from reference_agent.visualization.page import VIEWER
from tests.viewer.samples import SHOP, concept, entry, join, table

MARKUP = "</script><img src=x onerror=ran=1><!--<script>$name"
REMOTE = "https://example.invalid"
LIVE = "script, style, iframe, form, input, svg, object, link, meta, base, img, [style], [onclick], [id]"


def test_markup_anywhere_is_shown_as_text(viewer, bundle_of):
    fields = dict.fromkeys(("type", "title", "description", "tags", "resource", MARKUP), MARKUP)
    head = "".join(f'"{key}": "{value}"\n' for key, value in fields.items())
    files = {
        "a.md": f"---\n{head}---\nText {MARKUP}",
        "t.md": table(name=MARKUP),
        "j.md": join(entry(MARKUP, "<b>", MARKUP, "<b>")),
    }
    page = viewer.open(visualize(bundle_of(files), name=MARKUP).path, "#a")
    assert viewer.texts("#home span, h1, .lead, .badge.type, .tag, dd") == [MARKUP] * 7
    assert page.inner_text(".prose") == f"Text {MARKUP}"
    page.fill("#search", "onerror")
    page.click("#views >> text=Joins")
    assert viewer.texts("#results .name, .real-name, .join text") == [MARKUP, "t", MARKUP, "j", "<b>"]
    assert page.evaluate("[window.ran, document.images.length]") == [None, 0]


def test_script_links_are_dead_and_remote_images_become_links(show, viewer):
    body = f"""[a](javascript:ran=1) [b](JaVa&#9;Script:ran=1) [c](data:text/html,x)
<a href="vbscript:x">d</a>
[e](file:///x) ![Chart]({REMOTE}/c.png) <img src="{REMOTE}/d.png" alt="Raw"> ![Local](e.png)
[![Badge]({REMOTE}/b.svg)]({REMOTE}/home)"""
    page = show({"a.md": concept(body, resource="javascript:ran=1")}, "#a")
    assert page.eval_on_selector_all(
        ".prose a, .frontmatter a", "all => all.map((a) => [a.text, a.href])"
    ) == [
        ["Image: Chart", f"{REMOTE}/c.png"],
        ["Image: Raw", f"{REMOTE}/d.png"],
        ["Image: Badge", f"{REMOTE}/home"],
    ]
    assert viewer.texts(".dead") == [*"abcde", "Image: Local"]


def test_harmless_html_keeps_its_meaning(show, viewer):
    show(
        {
            "a.md": concept(
                "H<sub>2</sub>O <!-- note --> FROM <table>\n\n<details><summary>More</summary></details>"
            )
        },
        "#a",
    )
    assert viewer.texts(".prose :is(p, sub, summary)") == ["H2O  FROM <table>", "2", "More"]


def test_random_mixtures_of_markup_leave_nothing_live(show):
    pieces = [
        *(
            "<script>ran=1</script>",
            "<style>*{}</style>",
            f"<iframe src={REMOTE}>",
            "<form><input>",
            "<svg onload=ran=1>",
        ),
        *(
            f'<p style="background:url({REMOTE})">',
            f"<img src={REMOTE}>",
            f"<base href={REMOTE}>",
            '<a id="search">',
        ),
        *(
            "<b onclick=ran=1>",
            "<code>",
            "<pre>",
            "<!--",
            "-->",
            "<",
            ">",
            '"',
            "`",
            "\n\n",
            "\n",
            "[^a]",
            "[^a]: ",
            "| a |\n|-|\n",
        ),
    ]
    rng = random.Random(3)
    page = show({f"{n}.md": concept("".join(rng.choices(pieces, k=12))) for n in range(300)})
    live = page.evaluate(
        """(selector) => modules.bundle.concepts.filter((concept) => {
            document.getElementById("document").replaceChildren(modules.markdown.renderBody(concept));
            return document.querySelector(`#document :is(${selector})`);
        }).map((concept) => concept.body)""",
        LIVE,
    )
    assert (live, page.evaluate("window.ran")) == ([], None)


def test_a_body_too_deep_to_parse_is_shown_as_plain_text(show, viewer):
    show({"a.md": concept(">" * 20_000 + " deep")}, "#a")
    assert viewer.texts("pre.plain")[0].strip().endswith("> deep")


def test_the_policy_stops_what_would_get_past_the_sanitiser(show, viewer):
    page = show(SHOP)
    refused = page.evaluate(
        """(remote) => new Promise((resolve) => {
            const seen = [];
            addEventListener("securitypolicyviolation", (event) => {
                if (seen.push(event.effectiveDirective) === 2) resolve(seen);
            });
            document.body.insertAdjacentHTML("beforeend", `<img src="${remote}/x.png" onerror="ran=1">`);
        })""",
        REMOTE,
    )
    assert (sorted(refused), page.evaluate("window.ran")) == (["img-src", "script-src-attr"], None)
    viewer.settle()
    _, errors = viewer.take_trouble()
    assert all("Content Security Policy" in error for error in errors)


def test_linked_libraries_run_only_if_they_match_and_the_text_is_readable_without_them(viewer, bundle_of):
    scripts = {library.url: library.script.read_bytes() for library in pinned(VIEWER)}

    def serve(route):
        route.fulfill(body=scripts[route.request.url], content_type="text/javascript")

    viewer.page.route(lambda url: url in scripts, serve)
    page = viewer.open(visualize(bundle_of(SHOP), libraries="cdn").path, "#tables/orders")
    assert (len(viewer.nodes()), viewer.errors) == (5, [])

    scripts = {url: script + b";" for url, script in scripts.items()}
    page.reload()
    assert viewer.texts("#stage .empty strong") == ["The graph cannot be drawn"]
    assert "One row for each order." in page.inner_text("pre.plain")
    requests, errors = viewer.take_trouble()
    assert (set(requests), ["integrity" in error for error in errors]) == (set(scripts), [True] * 3)
