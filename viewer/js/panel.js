// The document panel: which page it shows, and where it is scrolled to.

import { conceptById, folderById, name, pageById } from "./bundle.js";
import { conceptPage } from "./concept-page.js";
import { byId, h } from "./dom.js";
import { folderPage, missingPage, plainPage } from "./folder-page.js";
import { anchorOf } from "./markdown.js";
import { fold } from "./search.js";

const panel = byId("document");
const scrolledTo = new Map(); // by history entry, for Back and Forward
let openId, openEntry;
let isUnseen; // a hidden panel cannot scroll, and comes back where it was

panel.addEventListener("scroll", () => panel.offsetParent && scrolledTo.set(openEntry, panel.scrollTop));

function pageOf(id) {
  if (conceptById.has(id)) return conceptPage(conceptById.get(id));
  if (folderById.has(id)) return folderPage(folderById.get(id));
  return pageById.has(id) ? plainPage(pageById.get(id)) : missingPage(id);
}

const letters = (text) => fold(text).replace(/[^\p{L}\p{N}]/gu, "");

/** The first passage with these words, the body's before the frontmatter's. Punctuation does not count. */
function passageWith(words) {
  const passages = [".lead", ".prose :is(p, li, tr, pre, h2, h3, h4)", ".frontmatter :is(dt, dd)"];
  const found = passages
    .flatMap((selector) => [...panel.querySelectorAll(selector)])
    .find((element) => letters(words) && letters(element.textContent).includes(letters(words)));
  for (const folded of panel.querySelectorAll("details"))
    if (found && (folded.contains(found) || found.contains(folded))) folded.open = true;
  return found;
}

/** The heading, table row or list item of this name, or else a passage. */
function placeOf(at) {
  const wanted = anchorOf(at);
  const names = [...panel.querySelectorAll("h2, h3, h4, h5, h6, td:first-child, .prose li code:first-child")];
  names.sort((a, b) => b.matches(".schema td") - a.matches(".schema td")); // a column's row before a mention
  const nameOf = (element) => anchorOf(element.closest(".cards")?.ariaLabel ?? element.textContent);
  const found = names.filter((element) => nameOf(element) === wanted);
  // A link's fragment is lower case and means a heading; a search names a column exactly.
  const place = found.find((element) => element.textContent === at) ?? found[0];
  return place?.closest("tr, li") ?? place ?? passageWith(at);
}

export function showDocument({ id, at, entry }) {
  const hadFocus = panel.contains(document.activeElement);
  if (id !== openId) {
    panel.replaceChildren(h("article", {}, pageOf(id)));
    isUnseen = true;
    const title = panel.querySelector("h1")?.textContent;
    document.title = title && title !== name ? `${title} · ${name}` : name;
    if (hadFocus) panel.focus();
  }
  [openId, openEntry] = [id, entry];
  if (!panel.offsetParent) return;
  if (isUnseen) panel.scrollTop = 0;
  isUnseen = false;
  panel.querySelector(".found")?.classList.remove("found");
  const place = at && placeOf(at);
  const isRow = place && !place.matches("h2, h3, h4, h5, h6");
  if (isRow) place.classList.add("found");
  if (scrolledTo.has(entry)) panel.scrollTop = scrolledTo.get(entry);
  else if (place) place.scrollIntoView({ block: isRow ? "center" : "start" });
  scrolledTo.set(entry, panel.scrollTop);
}

/** Show the open page anew, after its concept has changed. */
export function redrawDocument() {
  const top = panel.scrollTop;
  panel.replaceChildren(h("article", {}, pageOf(openId)));
  panel.scrollTop = top;
  if (document.activeElement === document.body) panel.focus({ preventScroll: true });
}

/** The card that stands for the document while a diagram fills the screen. */
export function showPeek({ id, view }) {
  const concept = conceptById.get(id);
  const peek = byId("peek");
  peek.hidden = !concept || view === "split";
  if (peek.hidden) return;
  peek.replaceChildren(
    h("div", {}, h("strong", {}, concept.title), h("small", {}, concept.description || concept.type)),
    h("a.button", { href: location.hash, "data-read": "" }, "Read"),
    h(
      "a.button.quiet",
      { href: "#index", "aria-label": "Clear the selection", title: "Clear the selection" },
      "×",
    ),
  );
}
