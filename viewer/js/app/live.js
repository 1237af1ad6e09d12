// Keeps the open document as it is on disk, and gives it its controls.

import { conceptById, exists, putConcept } from "../bundle.js";
import { byId, h } from "../dom.js";
import { redrawDocument } from "../panel.js";
import { current, hrefOf } from "../route.js";
import { redrawRow } from "../tree.js";
import { allDrafts, strandedDraft } from "./drafts.js";
import { addControls } from "./editing.js";
import { features, send } from "./server.js";

const ONLY_IF_PRESENT = { undescribed: undefined, origins: undefined, staleAt: undefined };
const panel = byId("document");

/** Above any page, point to the drafts on other pages. Those of the desk's panes have no place. */
function showOtherDrafts() {
  panel.querySelector(".drafts")?.remove();
  const drafts = allDrafts().filter(({ place }) => place && features.canWrite);
  const [known, gone] = [true, false].map((is) =>
    drafts.filter(({ place }) => conceptById.has(place) === is),
  );
  const others = new Set(known.map(({ place }) => place).filter((place) => place !== current().id));
  const notices = [
    ...[...others].map((id) =>
      h(
        "p.notice",
        {},
        "You have an unsaved draft on ",
        h("a", { href: hrefOf(id) }, conceptById.get(id).title),
      ),
    ),
    ...gone.map((draft) => strandedDraft(draft, `The page ${draft.place} is gone.`)),
  ];
  if (notices.length) panel.firstElementChild.prepend(h("div.drafts", {}, notices));
}

function take(reply) {
  const concept = conceptById.get(reply.concept.id);
  const fresh = { ...ONLY_IF_PRESENT, ...reply.concept };
  const isChanged = Object.keys(fresh).some(
    (key) => JSON.stringify(fresh[key]) !== JSON.stringify(concept[key]),
  );
  // Never draw over something that is being typed. Its form still knows the text that it started from.
  if (current().id !== concept.id || panel.querySelector("form.editor")) return;
  if (isChanged) {
    putConcept(fresh);
    redrawDocument();
    redrawRow(concept);
    showOtherDrafts();
  }
  if (features.canWrite && !panel.querySelector(".controls")) addControls(panel, reply, take);
}

export async function refreshDocument() {
  const { id } = current();
  showOtherDrafts();
  if (exists(id) && !conceptById.has(id)) return;
  const reply = await send("concept", { id }).catch(() => null); // the page then stays as it is
  if (reply && conceptById.has(id)) take(reply);
  else if (reply) location.reload(); // it was written after the page was loaded
}

export function startLiveDocuments() {
  addEventListener("popstate", refreshDocument);
  addEventListener("focus", refreshDocument);
  panel.addEventListener("cancelled", refreshDocument); // what arrived while a form was open
  refreshDocument();
}
