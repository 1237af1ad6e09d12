// A body as safe elements. Markup that could run or load is shown as text, and DOMPurify checks the rest.

import { codeBlock } from "./code.js";
import { h } from "./dom.js";
import { footnoteSyntax, gatherFootnotes } from "./footnotes.js";
import { link } from "./links.js";
import { dataTable } from "./tables.js";

const words = (text) => text.split(" ");
const INLINE_TAGS = words("a b br code del em i img ins kbd mark s small span strong sub sup u");
const TAGS = [
  ...INLINE_TAGS,
  ...words("blockquote caption dd details div dl dt figcaption figure h1 h2 h3 h4 h5 h6 hr li ol p pre"),
  ...words("summary table tbody td tfoot th thead tr ul"),
];
const KEPT_ATTRIBUTES = words("align alt colspan href open rowspan src start title");
const HARMLESS_ATTRIBUTES = [...KEPT_ATTRIBUTES, ...words("class height id name rel target width")];
const OUR_ATTRIBUTES = words("data-language data-note data-note-text");

const COMMENT_OR_TAG =
  /<!--[^]*?(?:-->|$)|<\/?([a-z]\w*)((?:\s+[\w-]+(?:=(?:"[^"<]*"|'[^'<]*'|[^\s"'<>]+))?)*)\s*\/?>|</gi;
const ATTRIBUTE = /([\w-]+)(?:=(?:"[^"]*"|'[^']*'|\S+))?/g;
const EMBEDDED_IMAGE = /^data:image\/(png|jpeg|gif|webp);/;

function rawHtml({ text, block }) {
  return text.replace(COMMENT_OR_TAG, (found, tag = "", attributes = "") => {
    if (found.startsWith("<!--") && found.endsWith("-->")) return "";
    const names = [...attributes.matchAll(ATTRIBUTE)].map((match) => match[1].toLowerCase());
    const known = (block ? TAGS : INLINE_TAGS).includes(tag.toLowerCase());
    const harmless = known && names.every((name) => HARMLESS_ATTRIBUTES.includes(name));
    return harmless ? found : found.replaceAll("<", "&lt;");
  });
}

const escaped = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");

function toHtml(body) {
  return new marked.Marked({
    extensions: footnoteSyntax,
    renderer: {
      html: rawHtml,
      checkbox: ({ checked }) => (checked ? "☑ " : "☐ "),
      code: ({ text, lang }) =>
        `<pre data-language="${lang?.match(/^[\w+-]*/)[0] ?? ""}">\n${escaped(text)}</pre>`,
      // marked would pass the text after a raw <script> or <code> through as it is.
      text: (token) => (token.escaped ? escaped(token.text) : false),
    },
  }).parse(body);
}

function sanitised(body) {
  return DOMPurify.sanitize(toHtml(body), {
    ALLOWED_TAGS: TAGS,
    ALLOWED_ATTR: [...KEPT_ATTRIBUTES, ...OUR_ATTRIBUTES],
    ALLOW_DATA_ATTR: false,
    ALLOW_ARIA_ATTR: false,
    ALLOW_UNKNOWN_PROTOCOLS: true, // `link` decides which ones open
    RETURN_DOM_FRAGMENT: true,
  });
}

/** The name by which a link's fragment finds a heading or a column. */
export function anchorOf(text) {
  return text
    .trim()
    .toLowerCase()
    .replace(/[^\p{L}\p{N}\s._-]/gu, "")
    .replace(/[\s.]/g, "-");
}

export function renderBody({ id, body, fields, origins }) {
  let fragment;
  try {
    fragment = sanitised(body);
  } catch (error) {
    const cause = window.marked && window.DOMPurify ? error.message.split("\n")[0] : "a library did not load";
    return h("div.prose", {}, h("p.notice", {}, `Shown as plain text: ${cause}.`), h("pre.plain", {}, body));
  }
  // The fragment belongs to an inert document. Its images must go before any of it joins the page.
  for (const image of fragment.querySelectorAll("img")) {
    const source = image.getAttribute("src") ?? "";
    if (EMBEDDED_IMAGE.test(source)) continue;
    const text = `Image: ${image.alt || source.slice(0, 80)}`;
    image.replaceWith(image.closest("a") ? text : link(id, source, text));
  }
  for (const anchor of fragment.querySelectorAll("a")) {
    anchor.replaceWith(
      link(id, anchor.getAttribute("href") ?? "", [...anchor.childNodes], anchor.title || null),
    );
  }
  const prose = h("div.prose", {}, fragment);
  for (const heading of prose.querySelectorAll("h1, h2, h3, h4, h5")) {
    heading.replaceWith(h(`h${Number(heading.tagName[1]) + 1}`, {}, [...heading.childNodes])); // h1 is the title's
  }
  for (const block of prose.querySelectorAll("pre")) {
    block.replaceWith(codeBlock(block.textContent, block.dataset.language ?? ""));
  }
  for (const table of prose.querySelectorAll("table")) dataTable(table, origins);
  gatherFootnotes(prose, id, [fields?.sources ?? []].flat());
  return prose;
}
