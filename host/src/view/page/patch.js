// Redrawing in place, so that focus, selections and scrolled texts stay as the reader left them.

import { fill } from "./dom.js";

const PROPERTIES = /** @type {const} */ (["onclick", "oninput", "onsubmit", "onmousemove", "value"]);

/**
 * Makes `parent` hold `content`.
 * @param {Element} parent
 * @param {Content[]} content
 */
export function patch(parent, ...content) {
  patchChildren(parent, fill(document.createElement("div"), content));
}

/** @param {Node} node */
function identity(node) {
  if (!(node instanceof Element)) return node.nodeName;
  return `${node.nodeName} ${node.getAttribute("data-key") ?? node.getAttribute("href") ?? node.classList[0]}`;
}

/**
 * @param {Node} shown
 * @param {Node} wanted
 */
function patchChildren(shown, wanted) {
  const spare = Map.groupBy([...shown.childNodes].reverse(), identity);
  const children = [...wanted.childNodes].map((child) => {
    const kept = spare.get(identity(child))?.pop();
    if (kept) patchNode(kept, child);
    return kept ?? child;
  });
  spare.forEach((unused) => unused.forEach((child) => child.remove()));
  let next = shown.firstChild;
  for (const child of children) {
    if (child === next) next = next.nextSibling;
    else shown.insertBefore(child, next);
  }
}

/**
 * @param {Node} shown
 * @param {Node} wanted
 */
function patchNode(shown, wanted) {
  if (shown.nodeValue !== wanted.nodeValue) shown.nodeValue = wanted.nodeValue;
  if (!(shown instanceof HTMLElement || shown instanceof SVGElement) || !(wanted instanceof Element)) return;
  for (const name of new Set([...shown.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if (value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    // The page's policy forbids a `style` attribute, but not this.
    else if (name === "style") shown.style.cssText = value;
    else shown.setAttribute(name, value);
  }
  for (const name of PROPERTIES) {
    if (Reflect.get(shown, name) !== Reflect.get(wanted, name)) Reflect.set(shown, name, Reflect.get(wanted, name));
  }
  patchChildren(shown, wanted);
}
