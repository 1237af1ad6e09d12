// How the graph's nodes and edges look, in the colours of the present theme.

import { cssValue } from "./dom.js";

export function graphStyle() {
  const [line, accent, text, paper] = ["--edge", "--accent", "--text", "--stage"].map(cssValue);
  const edgeIn = (colour) => ({
    "line-color": colour,
    "target-arrow-color": colour,
    "source-arrow-color": colour,
  });
  const ring = (colour) => ({ "outline-width": 2, "outline-offset": 2, "outline-color": colour });
  const rules = {
    core: { "active-bg-opacity": 0 },
    node: {
      width: "data(size)",
      height: "data(size)",
      "background-color": "data(colour)",
      "border-width": 1.5,
      "border-color": paper,
      "overlay-opacity": 0,
    },
    "node.join": { shape: "diamond" },
    "node.orphan": { "background-opacity": 0.15, "border-color": "data(colour)", "border-style": "dashed" },
    "node.folder": {
      shape: "round-rectangle",
      "background-color": paper,
      "border-color": cssValue("--muted"),
    },
    "node.dimmed": { opacity: 0.4 },
    "node.pointed": { ...ring(accent), opacity: 1 },
    "node.selected": { ...ring(text), opacity: 1 },
    edge: {
      ...edgeIn(line),
      width: 1,
      "line-opacity": "data(opacity)",
      "curve-style": "straight",
      "target-arrow-shape": "triangle",
      "arrow-scale": 0.65,
      events: "no",
    },
    "edge.mutual": { "source-arrow-shape": "triangle" },
    "edge.holds": { "line-style": "dashed", "line-dash-pattern": [2, 4], "target-arrow-shape": "none" },
    "edge.dimmed": { "line-opacity": (edge) => edge.data("opacity") * 0.45 },
    "edge.lit": { ...edgeIn(accent), width: 1.3, "line-opacity": 0.75, "z-index": 1 },
  };
  return Object.entries(rules).map(([selector, style]) => ({ selector, style }));
}
