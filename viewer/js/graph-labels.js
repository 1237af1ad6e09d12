// The graph's labels. They keep their size at any zoom, and one that finds no free place is left out.

import { byId, cssValue, h, overlaps, textWidth } from "./dom.js";

const HEIGHT = 16;
const MOST = 70;
const MAY_COVER_NODES = 8; // the most important labels, if they have no other place

const isFocus = (node) => node.hasClass("selected") || node.hasClass("pointed");

function importance(node) {
  if (isFocus(node)) return node.hasClass("pointed") ? 5000 : 4000;
  const rank = node.hasClass("folder") ? 500 : node.data("size");
  return rank + (node.hasClass("dimmed") ? 0 : 1000);
}

function boxOf(node) {
  const { x, y } = node.renderedPosition();
  const size = node.renderedOuterWidth();
  return { x: x - size / 2, y: y - size / 2, w: size, h: size };
}

/** Below, above, right and left. */
function placesAround(box, w, paneWidth) {
  const x = Math.max(2, Math.min(paneWidth - w - 2, box.x + (box.w - w) / 2));
  const y = box.y + (box.h - HEIGHT) / 2;
  const corners = [
    [x, box.y + box.h + 2],
    [x, box.y - HEIGHT - 2],
    [box.x + box.w + 3, y],
    [box.x - w - 3, y],
  ];
  return corners.map(([x, y]) => ({ x, y, w, h: HEIGHT }));
}

export function drawLabels(cy) {
  const pane = { x: 0, y: 0, w: cy.width(), h: cy.height() };
  const isInside = ({ x, y, w, h }) => x >= 0 && y >= 0 && x + w <= pane.w && y + h <= pane.h;
  const nodes = cy.nodes().map((node) => ({ node, box: boxOf(node), importance: importance(node) }));
  const visible = nodes.filter(({ box }) => overlaps(box, pane)).sort((a, b) => b.importance - a.importance);
  const lit = visible.filter(({ node }) => !node.hasClass("dimmed"));
  const family = cssValue("--sans");
  const taken = [];
  const labels = [];
  for (const { node, box } of visible) {
    if (labels.length === MOST) break;
    // Join documents can outnumber the tables, whose names matter more.
    if (node.hasClass("join") && !isFocus(node) && cy.zoom() < 1.8) continue;
    const text = node.data("label");
    const width = textWidth(text, `${isFocus(node) ? 600 : 500} 11.5px ${family}`) + 8;
    const free = placesAround(box, width, pane.w).filter(
      (a) => isInside(a) && !taken.some((b) => overlaps(a, b)),
    );
    const inTheWay = node.hasClass("dimmed") ? visible : lit;
    const clear = free.find((place) => !inTheWay.some((other) => overlaps(place, other.box)));
    const place = clear ?? (labels.length < MAY_COVER_NODES && !node.hasClass("dimmed") && free[0]);
    if (!place) continue;
    taken.push(place);
    const kind = isFocus(node) ? ".focus" : node.hasClass("dimmed") ? ".dimmed" : "";
    labels.push(h(`span${kind}`, { "--x": `${place.x}px`, "--y": `${place.y}px` }, text));
  }
  byId("labels").replaceChildren(...labels);
}
