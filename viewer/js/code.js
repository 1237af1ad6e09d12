// Code blocks: a button to copy them, and colours for SQL.

import { h } from "./dom.js";

const KEYWORDS =
  "all and as asc between by case cast create cross desc distinct else end except exists false from full " +
  "group having in inner interval is join left like limit not null on or order outer over partition qualify " +
  "right select then true union unnest using view when where with";
const SQL = new RegExp(
  [
    /(?<comment>--.*|\/\*[^]*?(?:\*\/|$))/.source,
    /(?<string>'[^'\n]*')/.source,
    /"[^"\n]*"|`[^`\n]*`/.source,
    /(?<number>\b\d+(?:\.\d+)?\b)/.source,
    `(?<keyword>\\b(?:${KEYWORDS.replaceAll(" ", "|")})\\b)`,
    /\.?\w+/.source,
  ].join("|"),
  "gi",
);

function colouredSql(text) {
  const parts = [];
  let end = 0;
  for (const match of text.matchAll(SQL)) {
    const kind = Object.keys(match.groups).find((name) => match.groups[name]);
    if (!kind) continue;
    parts.push(text.slice(end, match.index), h(`span.${kind}`, {}, match[0]));
    end = match.index + match[0].length;
  }
  return [...parts, text.slice(end)];
}

export function codeBlock(text, language) {
  const code = h("code", {}, /sql$/i.test(language) ? colouredSql(text) : text);
  const onclick = async () => {
    try {
      await navigator.clipboard.writeText(text);
      button.textContent = "Copied";
    } catch {
      // A page served over plain HTTP has no clipboard.
      getSelection().selectAllChildren(code);
      button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
    }
    setTimeout(() => (button.textContent = "Copy"), 1500);
  };
  const button = h("button.button.copy", { onclick, "aria-live": "polite" }, "Copy");
  return h("div.code", {}, h("pre", { tabindex: 0 }, code), button);
}
