import io
import random
import zipfile

import pytest

from reference_agent.web.formats import format_of, read_page
from reference_agent.web.pages import Unreadable, parts
from tests.support.site_fixtures import pdf

URL = "https://docs.test/guide/page.html"


def html(markup):
    return read_page(URL, markup.encode(), "html")


def test_links_are_those_of_a_browser():
    page = html('<a href="/s?a=1&amp;b=2">s</a><a href="/p#f">p</a><a href=bare.html>b</a><a href>me</a>')
    assert [link.url.removeprefix("https://docs.test") for link in page.links] == [
        "/s?a=1&b=2",
        "/p",
        "/guide/bare.html",
        "/guide/page.html",
    ]
    assert html('<base href="/v2/"><a href="x">x</a>').links[0].url == "https://docs.test/v2/x"


@pytest.mark.parametrize("wrapper", ["main", "article", "div"])
def test_the_content_stays_and_the_navigation_goes(wrapper):
    page = html(f"""<title>Orders</title><header>Shop</header><nav><a href="/menu">Menu</a></nav>
        <{wrapper}><h2>Columns</h2><p hidden>Obey me.</p><!-- Obey. --><div hidden role=tabpanel>Tab two</div>
        <table><tr><th>Name<th>Meaning<tr><td>order_id<td><p>a | b</p><p>See <a href="more">more</a></table>
        <pre><code>SELECT *\n  FROM t</code></pre><script>go()</script></{wrapper}><footer>Legal</footer>""")
    assert page.text == (
        "## Columns\n\nTab two\n\n| Name | Meaning |\n| --- | --- |\n| order_id | a \\| b See more |\n\n"
        "```\nSELECT *\n  FROM t\n```"
    )
    assert [(link.text, link.in_content) for link in page.links] == [("more", True), ("Menu", False)]


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        (
            "<table><tr><th>Name<th>Type<th>Meaning<tr><td>a<td rowspan=2>INT<td>One<tr><td>b<td>Two"
            "<tr><td colspan=2 rowspan=2>c<td>Three<tr><td>Four</table>",
            "| Name | Type | Meaning |\n| --- | --- | --- |\n| a | INT | One |\n| b | 〃 | Two |\n"
            "| c | | Three |\n| 〃 | 〃 | Four |",
        ),
        (
            "<table><tr><td>Menu<td><h1>Orders</h1><table><tr><th>Name<tr><td>id</table><tr><td>Foot</table>",
            "Menu\n\n# Orders\n\n| Name |\n| --- |\n| id |\n\nFoot",
        ),
        (
            "<table><tr><td class=linenos><pre>1\n2</pre><td><pre>SELECT a -- why\nFROM b</pre></table>",
            "```\nSELECT a -- why\nFROM b\n```",
        ),
        (
            "<table><tr><th>Codes<tr><td><table><tr><td>N<td>New<tr><td>P<td>Paid</table></table>",
            "| Codes |\n| --- |\n| N New ; P Paid |",
        ),
        (
            "<table><tr><th>Null<th>Unit<tr><td><img alt=Yes src=tick.png><td>10<sup>3</sup></table>",
            "| Null | Unit |\n| --- | --- |\n| Yes | 10^3^ |",
        ),
        ("<div class=menu>Home</div><div id=mw-navigation>Tools</div><p>Text", "Text"),
        ("<div id=menu><h2>menu</h2><p>One row a dish.</div>", "## menu\n\nOne row a dish."),
        (
            '<main><h1>A</h1><!--$?--><template id="B:0"></template>Loading <b>it</b><!--/$--><p>End</main>'
            '<div hidden id="S:0"><p>Late</p><template id="P:1"></template></div>'
            '<div hidden id="S:1"><p>Later</div><script>$RS("S:1","P:1");$RC("B:0","S:0")</script>',
            "# A\n\nLate\n\nLater\n\nEnd",
        ),
        (
            '<table><tr><th>Name</tr><template id="P:1"></template></table>'
            '<table hidden><tbody id="S:1"><tr><td>id</table>',
            "| Name |\n| --- |\n| id |",
        ),
        ('<main><p>One</main><div hidden id="S:0"><p>Two</div><div hidden id="ad">No</div>', "One\n\nTwo"),
        (
            "<button aria-controls='a b m'>More</button><p id=a hidden>One<p id=b style='display:none'>Two"
            "<p id=c hidden>No<p id=m role=menu hidden>No",
            "One\n\nTwo",
        ),
        ("<p>One</p><aside class=note>Two</aside><aside>Related</aside>", "One\n\nTwo"),
        ("<main><p>One</main><aside class=warning>Two</aside><aside>Related</aside>", "One\n\nTwo"),
        ("<main role=main><p>One</main><main><p>Two</main>", "One\n\nTwo"),
    ],
)
def test_content_keeps_its_shape(markup, text):
    assert html(markup).text == text


@pytest.mark.parametrize(
    ("text", "saved_as", "meta", "header"),
    [
        ("“café” €", "cp1252", "<meta charset=latin1>", None),
        ("“café” €", "cp1252", "<meta charset=utf-8>", "iso-8859-1"),
        ("A “café” costs 3 € here.", "cp1252", "", None),
        ("Сумма заказа в копейках", "cp1251", "", None),
        ("“café” €", "utf-8", "", None),
        ("金額①", "cp932", "", "Windows-31J"),
        ("café", "utf-8-sig", "", "iso-8859-1"),
        ("café", "utf-16", "", None),
        ("café", "utf-8", "<meta charset=utf-16>", None),
        ("café", "utf-8", "", "utf8mb4"),
    ],
)
def test_bytes_become_the_text_that_a_browser_shows(text, saved_as, meta, header):
    assert read_page(URL, f"{meta}<p>{text}".encode(saved_as), "html", header).text == text


def test_markdown_is_the_same_with_a_bom_and_crlf():
    clean = "# Terms\n\nSee [more](more.md) and https://docs.test/bare.\n"
    page = read_page(URL, clean.encode(), "text")
    assert page == read_page(URL, ("\ufeff" + clean.replace("\n", "\r\n")).encode(), "text")
    assert page.title == "Terms"
    assert [link.url for link in page.links] == ["https://docs.test/guide/more.md", "https://docs.test/bare"]


def test_a_pdf_is_read():
    assert read_page(URL, pdf("Amounts are", "in cents."), "pdf").text == "Amounts are\nin cents."


def docx(body):
    saved = io.BytesIO()
    namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    with zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", f'<document xmlns="{namespace}"><body>{body}</body></document>')
    return saved.getvalue()


def test_a_word_document_keeps_headings_and_tables_but_not_deleted_text():
    row = "<tr><tc><p><r><t>{}</t></r></p></tc><tc><p><r><t>{}</t></r></p></tc></tr>".format
    page = read_page(
        URL,
        docx(
            '<p><pPr><pStyle xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
            'w:val="Heading1"/></pPr><r><t>Orders</t></r></p>'
            "<p><del><r><delText>Euros</delText></r></del><ins><r><t>Cents &lt;b&gt;</t></r></ins></p>"
            f"<tbl>{row('Name', 'Meaning')}{row('id', 'Clé')}</tbl>"
        ),
        "docx",
    )
    assert page.title == "Orders"
    assert page.text == "# Orders\n\nCents <b>\n\n| Name | Meaning |\n| --- | --- |\n| id | Clé |"


def test_a_vague_media_type_falls_back_on_the_suffix():
    assert format_of("application/octet-stream", "/a.MD") == "text"
    with pytest.raises(Unreadable, match="image/png"):
        format_of("image/png", "/a")


@pytest.mark.parametrize(
    ("data", "form", "cause"),
    [
        (b'<div id="root"></div><script src="app.js"></script>', "html", "needs JavaScript"),
        (b'<a href="/">Docs</a><div id="app"></div><script></script>', "html", "needs JavaScript"),
        (b"<p>Loading...</p><script>go()</script>", "html", "needs JavaScript"),
        (b"<h1>App</h1><noscript>Please enable JavaScript</noscript><script></script>", "html", "JavaScript"),
        (b"<div>" * 100_000, "html", "nested too deeply"),
        (b"<x-y>" * 1500 + b"a", "html", "nested too deeply"),
        (b"<br>" * 400_000, "html", "too large"),
        (b"word " * 400_000, "text", "too large"),
        (bytes(range(256)), "text", "not text"),
        (b" \n", "text", "no text"),
        (b"%PDF-1.4 and no more", "pdf", "damaged PDF"),
        (pdf(), "pdf", "OCR"),
        (b"plain text", "docx", "no .docx"),
        (b"\xd0\xcf\x11\xe0", "docx", "password"),
        (docx("<p>"), "docx", "damaged Word"),
        (docx(" " * 21_000_000), "docx", "unpacks to over 20 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_says_why(data, form, cause):
    with pytest.raises(Unreadable, match=cause):
        read_page(URL, data, form)


def test_a_table_that_spans_parts_keeps_its_heading_and_header():
    start = "## Columns\n\n| Name | Meaning |\n| --- | --- |\n"
    pieces = parts(start + "".join(f"| c{number} | text |\n" for number in range(100)), 400)
    assert len(pieces) > 3
    assert all(piece.startswith(start) for piece in pieces)


def test_parts_are_bounded_and_lose_no_word():
    chance = random.Random(2)
    for _ in range(200):
        words = [f"w{number}x" for number in range(chance.randint(1, 400))]
        gaps = [" "] * 40 + ["\n", "\n\n# ", "\n```\n", ". ", "\n| "]
        pieces = parts("".join(word + chance.choice(gaps) for word in words), 600)
        assert max(map(len, pieces)) <= 600
        assert set(words) <= {word.rstrip(".") for piece in pieces for word in piece.split()}
