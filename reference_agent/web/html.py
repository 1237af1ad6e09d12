"""The main content of an HTML page, as markdown."""

import re
from itertools import accumulate
from typing import Any

from bs4 import BeautifulSoup
from markdownify import ATX, MarkdownConverter
from selectolax.lexbor import LexborHTMLParser, LexborNode

from reference_agent.web import urls
from reference_agent.web.html_revealing import place_streamed_segments, reveal_panels
from reference_agent.web.html_tables import CELLS_ABOVE, recast_tables
from reference_agent.web.pages import MAX_TEXT_LENGTH, TOO_LONG, Page, PageLink, Unreadable

MAX_ELEMENTS = 100_000
MAX_NESTING = 2000
TOO_DEEP = "its elements are nested too deeply"

_NEVER_TEXT = "script, style, noscript, template, svg, canvas, iframe, select, button, dialog, img"
_HIDDEN = (
    '[hidden]:not([role="tabpanel"], [hidden="until-found"]), .headerlink, '
    ':is([style*="display:none" i], [style*="display: none" i]):not([role="tabpanel"], tr)'
)
_NAVIGATION = (
    'nav, [role="navigation"], [role="search"], [role="banner"], [role="contentinfo"], '
    ".navbar, .navheader, .navfooter, .breadcrumb, .breadcrumbs, .mw-editsection, .linenos"
)
_CALLOUT = (
    '[role="note"], [class*="note" i], [class*="admonition" i], [class*="callout" i], [class*="warning" i], '
    '[class*="caution" i], .tip, .hint, .info, .important, .danger, .alert, .notice'
)
_AROUND_CONTENT = (
    f"footer, aside:not({_CALLOUT}), body > header, body > div > header, "
    ".sidebar, #sidebar, .footer, #footer, "
    ":is(div, ul):is(.nav, #nav, .menu, #menu, .navigation, #navigation, #mw-navigation)"
    ":not(:has(p, table, dl, pre))"
)
_MAIN = ':is(main, [role="main"])'
_EMPTY_APP = ":is(#root, #app, #__next, app-root):empty"
_BLOCK_TAG = re.compile(r"<(/?)(?:div|span|section|ul|ol|dl|table|blockquote|b|i)[\s>]", re.IGNORECASE)
_SHELL_LENGTH = 200  # a page with less text than this may be only a frame for a script or a redirect
_WANTS_SCRIPT = re.compile(r"(enable|requires?|needs?|turn on) javascript|^\W*loading\W*$", re.IGNORECASE)


def read_html(address: str, markup: str) -> Page:
    _check_size(markup)
    tree = LexborHTMLParser(markup)
    place_streamed_segments(tree)
    reveal_panels(tree)
    base = urls.absolute(_attribute(tree.css_first("base[href]"), "href"), address) or address
    refresh = _attribute(tree.css_first('meta[http-equiv="refresh" i]:not(noscript *)'), "content")
    scripted = tree.css_first("script") is not None
    has_empty_app = tree.css_first(_EMPTY_APP) is not None
    notice = _words(tree.css_first("noscript"))
    everywhere = _links(tree.root, base, in_content=False)
    main = _main_content(tree)
    if main and len(main.text(strip=True)) > MAX_TEXT_LENGTH:
        raise Unreadable(TOO_LONG)
    links = {link.url: link for link in _links(main, base, in_content=True)}
    for link in everywhere:
        links.setdefault(link.url, link)
    title = _words(tree.css_first("title")) or _words(tree.css_first("h1"))
    text = _markdown(main) if main else ""
    if len(text) < _SHELL_LENGTH:
        if target := re.search(r"url\s*=\s*['\"]?([^'\"]+)", refresh, re.IGNORECASE):
            return Page(address, title, text, moved_to=urls.absolute(target[1], base) or "")
        is_shell = not text or _WANTS_SCRIPT.search(text) or (_WANTS_SCRIPT.search(notice) and not links)
        if scripted and (is_shell or has_empty_app):
            raise Unreadable("it needs JavaScript; save it from a browser and use `ingest`")
    return Page(address, title, text, tuple(links.values()))


def _check_size(markup: str) -> None:
    """The parser's memory grows with the tags, and its time with the square of their depth."""
    if markup.count("<") - markup.count("</") > MAX_ELEMENTS:
        raise Unreadable(f"it is too large (over {MAX_ELEMENTS:,} elements)")
    depths = accumulate(-1 if closes else 1 for closes in _BLOCK_TAG.findall(markup))
    if max(depths, default=0) > MAX_NESTING:
        raise Unreadable(TOO_DEEP)


def _main_content(tree: LexborHTMLParser) -> LexborNode | None:
    for button in tree.css(":is(h1, h2, h3, h4, h5, h6, th, td, dt) button"):
        button.unwrap()  # an accordion's or a sortable column's title
    for image in tree.css("td img[alt]"):
        image.replace_with(_attribute(image, "alt"))  # a tick or a cross
    _drop(tree.body, f"{_NEVER_TEXT}, {_HIDDEN}, {_NAVIGATION}")
    mains = [node for node in tree.css(f"{_MAIN}:not({_MAIN} *)") if node.text(strip=True)]
    if len(mains) == 1:
        for callout in tree.css(f"aside:is({_CALLOUT}):not({_MAIN} *, aside *, footer *)"):
            mains[0].insert_child(callout)
        return mains[0]
    _drop(tree.body, f":is({_AROUND_CONTENT}):not(article *)")
    return tree.body


def _drop(within: LexborNode | None, selector: str) -> None:
    # Children go before their parents. A wrapper of the content stays, whatever its class says.
    for node in reversed(within.css(selector) if within else []):
        if node.tag != "body" and not node.css_first(f"{_MAIN}, article"):
            node.decompose()


def _links(within: LexborNode | None, base: str, in_content: bool) -> list[PageLink]:
    found: dict[str, PageLink] = {}
    for node in within.css("a[href], area[href], frame[src], iframe[src]") if within else []:
        if url := urls.absolute(_attribute(node, "href") or _attribute(node, "src"), base):
            found.setdefault(url, PageLink(urls.shown(url), _words(node), in_content))
    return list(found.values())


def _attribute(node: LexborNode | None, name: str) -> str:
    return (node.attributes.get(name) if node else "") or ""


def _words(node: LexborNode | None) -> str:
    return " ".join(node.text().split()) if node else ""


def _markdown(main: LexborNode) -> str:
    for cell in main.css("[colspan]"):
        if len(_attribute(cell, "colspan")) > 1:  # `colspan=100` means the whole row, not 100 cells
            del cell.attrs["colspan"]
    main.unwrap_tags(["a", "span"])  # much of a page, and nothing to markdown; links are listed apart
    converter = _Converter(
        heading_style=ATX,
        bullets="*",
        strip=["a"],
        escape_asterisks=False,
        escape_underscores=False,
        sup_symbol="^",
        table_infer_header=True,
        wrap=True,
        wrap_width=None,
    )
    try:
        content = BeautifulSoup(main.html or "", "html.parser")
        recast_tables(content)
        return converter.convert_soup(content).strip()
    except RecursionError:
        raise Unreadable(TOO_DEEP) from None


class _Converter(MarkdownConverter):
    """Fixes markdownify, whose stubs lack the methods that are meant to be overridden."""

    def convert_td(self, el: Any, text: str, parent_tags: set[str]) -> Any:
        text = " ".join(text.split()).replace("|", r"\|")
        return " 〃 |" * int(el.get(CELLS_ABOVE, 0)) + super().convert_td(el, text, parent_tags)  # type: ignore[misc]

    convert_th = convert_td

    def convert_pre(self, el: Any, text: str, parent_tags: set[str]) -> Any:
        if "pre" in parent_tags:
            return text
        if "_inline" in parent_tags:
            return f" `{text.strip()}` "
        return super().convert_pre(el, text, parent_tags)  # type: ignore[misc]

    def convert_li(self, el: Any, text: str, parent_tags: set[str]) -> Any:
        if el.parent.name == "ol" and len(el.parent.contents) > 1000:
            el.parent.name = "ul"  # numbering counts all earlier items again for each one
        return super().convert_li(el, text, parent_tags)  # type: ignore[misc]
