// The badges that say how far a concept can be relied on.

import { isDeprecated, isOrphan, isStale } from "./bundle.js";
import { count, h } from "./dom.js";

export const TRUST = {
  "human-reviewed": {
    label: "Human-reviewed",
    tone: "good",
    meaning: "A person checked it after its last change.",
  },
  "machine-confirmed": { label: "Machine-confirmed", tone: "info", meaning: "Checked, but not by a person." },
  unverified: { label: "Unverified", tone: "plain", meaning: "Nobody has checked it since its last change." },
};

const badge = (tone, label, title) => h(`span.badge.${tone}`, { title }, label);

function freshness(concept) {
  if (concept.staleAt === undefined) return null;
  if (concept.staleAt === 0) return badge("warning", "Stale", "Its stale_after is not a date.");
  const day = new Date(concept.staleAt).toISOString().slice(0, 10);
  return isStale(concept) ? badge("warning", `Stale since ${day}`) : badge("plain", `Fresh until ${day}`);
}

export function badges(concept) {
  const { tone, label, meaning } = TRUST[concept.trust];
  return [
    badge(tone, label, meaning),
    freshness(concept),
    isDeprecated(concept) && badge("bad", "Deprecated"),
    concept.fields.status === "draft" && badge("warning", "Draft"),
    concept.undescribed > 0 && badge("warning", `${count(concept.undescribed, "column")} undescribed`),
    isOrphan(concept) && badge("plain", "Orphan", "No other concept links to it."),
  ];
}
