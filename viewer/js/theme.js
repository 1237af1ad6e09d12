// Light or dark: the system's choice until the reader makes another.

import { byId } from "./dom.js";

const KEY = "reference-agent-theme";
const system = matchMedia("(prefers-color-scheme: dark)");

/** A browser may deny a local file its storage. The choice then lasts until the page closes. */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

export function startTheme(onChange) {
  let chosen = withStorage((storage) => storage.getItem(KEY));
  const isDark = () => (chosen ? chosen === "dark" : system.matches);
  const apply = () => {
    document.documentElement.dataset.theme = isDark() ? "dark" : "light";
    byId("theme").ariaPressed = isDark();
    onChange();
  };
  byId("theme").addEventListener("click", () => {
    chosen = isDark() ? "light" : "dark";
    withStorage((storage) => storage.setItem(KEY, chosen));
    apply();
  });
  system.addEventListener("change", apply);
  apply();
}
