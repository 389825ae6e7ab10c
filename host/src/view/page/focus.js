// Where the reader was at each address, so that going back finds it again.

/** @typedef {{panelTop: number, pageTop: number, focused?: HTMLElement}} Spot */

/** @type {Map<string, Spot>} */
const spots = new Map();

/** @type {HTMLElement | undefined} Following a link has moved the focus by the time that is known. */
let lastFocused;
addEventListener("focusin", ({ target }) => (lastFocused = /** @type {HTMLElement} */ (target)));

/**
 * @param {string} url
 * @param {HTMLElement} panel
 */
export function leave(url, panel) {
  // A copy, since a redraw may put the element itself to another use.
  const focused = /** @type {HTMLElement | undefined} */ (lastFocused?.cloneNode());
  spots.set(new URL(url).hash, { panelTop: panel.scrollTop, pageTop: scrollY, focused });
}

/** @param {HTMLElement} panel */
export function arrive(panel) {
  const spot = history.state ? spots.get(location.hash) : undefined;
  history.replaceState({ wasSeen: true }, "");
  const isSame = (/** @type {Element} */ other) =>
    ["data-key", "href"].every((name) => other.getAttribute(name) === spot?.focused?.getAttribute(name)) &&
    other.classList[0] === spot?.focused?.classList[0];
  const found = [...document.querySelectorAll("[href], [data-key]")].find(isSame);
  panel.focus({ preventScroll: true });
  /** @type {HTMLElement | undefined} */ (found)?.focus({ preventScroll: true });
  panel.scrollTop = spot?.panelTop ?? 0;
  if (spot) scrollTo(0, spot.pageTop);
}
