// `[^label]` footnotes, which marked does not know.

import { h } from "./dom.js";
import { link } from "./links.js";

const DEFINITION = /^ {0,3}\[\^([^\[\]\s]+)\]:[ \t]*(.*(?:\n(?!\[\^|#|```|[*+-] )\S.*|\n+(?: {2}|\t).*)*)\n*/;
const REFERENCE = /^\[\^([^\[\]\s]+)\]/;

const key = (label) => encodeURIComponent(label.toLowerCase());

export const footnoteSyntax = [
  {
    name: "footnoteText",
    level: "block",
    start: (source) => /\n\[\^[^\[\]\s]+\]:/.exec(source.split("\n\n", 1)[0])?.index,
    tokenizer(source) {
      const [raw, label, text] = DEFINITION.exec(source) ?? [];
      if (!raw) return undefined;
      const tokens = this.lexer.blockTokens(text.replace(/^( {1,4}|\t)/gm, ""));
      return { type: "footnoteText", raw, label, tokens };
    },
    renderer({ label, tokens }) {
      return `<div data-note-text="${key(label)}">${this.parser.parse(tokens)}</div>`;
    },
  },
  {
    name: "footnote",
    level: "inline",
    tokenizer(source) {
      const [raw, label] = REFERENCE.exec(source) ?? [];
      return raw && { type: "footnote", raw, label };
    },
    renderer: ({ label }) => `<sup data-note="${encodeURIComponent(label)}"></sup>`,
  },
];

function jumpTo(element) {
  element.scrollIntoView({ block: "center" });
  element.focus({ preventScroll: true });
}

/** Number the footnotes and list them at the end. One without a text falls back on the source of its label. */
export function gatherFootnotes(prose, id, sources) {
  const notes = new Map();
  for (const { id: label, resource = "", title } of sources) {
    if (typeof label === "string")
      notes.set(key(label), link(id, String(resource), String(title ?? resource)));
  }
  const marks = [...prose.querySelectorAll("[data-note]")];
  const texts = [...prose.querySelectorAll("[data-note-text]")];
  for (const text of texts) notes.set(text.dataset.noteText, text);

  const list = h("ol");
  const items = new Map();
  const itemOf = (label) => {
    if (!items.has(label)) {
      const item = list.appendChild(h("li", { tabindex: -1 }, notes.get(label)));
      items.set(label, { item, position: String(items.size + 1), title: item.textContent.trim() });
    }
    return items.get(label);
  };
  for (const mark of marks) {
    const label = decodeURIComponent(mark.dataset.note);
    if (!notes.has(key(label))) {
      mark.replaceWith(h("span.broken", { title: "No footnote has this label" }, `[^${label}]`));
      continue;
    }
    const { item, position, title } = itemOf(key(label));
    const onclick = () => {
      item.querySelector(".back")?.remove();
      item.append(h("button.link.back", { onclick: () => jumpTo(button) }, "Back to the text"));
      jumpTo(item);
    };
    const button = h("button.note", { onclick, title, "aria-label": `Footnote ${position}` }, position);
    mark.append(button);
  }
  for (const text of texts) itemOf(text.dataset.noteText);
  if (items.size) prose.append(h("section.footnotes", { "aria-label": "Footnotes" }, list));
}
