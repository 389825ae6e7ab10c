// Building elements. Nothing here parses markup, so no text can become any.

import { recall, redraw, remember } from "./memory.js";

/** What a browser would hide, or act on. */
const UNSEEN = /((?:[^\P{Cc}\n\t\r]|\r(?!\n)|[\u202a-\u202e\u2066-\u2069])+)/u;

/** @param {string} text */
function visible(text) {
  const escaped = (/** @type {string} */ character) => `\\u{${character.codePointAt(0)?.toString(16)}}`;
  return text
    .split(UNSEEN)
    .map((part, index) => (index % 2 ? element("span", "control", [...part].map(escaped).join("")) : part));
}

/**
 * @template {Element} T
 * @param {T} parent
 * @param {Content[]} content
 */
export function fill(parent, ...content) {
  for (const part of content) {
    if (Array.isArray(part)) part.forEach((each) => fill(parent, each));
    else if (typeof part === "string") visible(part).forEach((each) => each && parent.append(each));
    else if (part) parent.append(part);
  }
  return parent;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} classes
 * @param {Content[]} content
 */
export function element(tag, classes, ...content) {
  const made = document.createElement(tag);
  if (classes) made.className = classes;
  return fill(made, content);
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {Content[]} content
 */
export function shape(tag, attributes, ...content) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => made.setAttribute(name, String(value)));
  return fill(made, content);
}

/**
 * @param {string} address
 * @param {string} classes
 * @param {Content[]} content
 */
export const link = (address, classes, ...content) => Object.assign(element("a", classes, content), { href: address });

/**
 * A sign for each status, so that colour is never the only one. The style sheet draws it.
 * @param {string} status
 */
export const mark = (status) =>
  Object.assign(element("span", `mark ${status}`), { role: "img", ariaLabel: status, title: status });

/** @param {string} status */
export const badge = (status) => element("span", `badge ${status}`, status);

/**
 * Names an element, so that it keeps its focus across a redraw and Back.
 * @template {HTMLElement} T
 * @param {string} key
 * @param {T} made
 */
export function keyed(key, made) {
  made.dataset.key = key;
  return made;
}

/**
 * @param {string} classes
 * @param {string} label
 * @param {(event: MouseEvent) => unknown} onclick
 */
export const button = (classes, label, onclick) =>
  Object.assign(element("button", classes, label), { type: "button", onclick });

/**
 * @template {"input" | "textarea"} Tag
 * @param {Tag} tag
 * @param {string} key What the text is remembered by.
 * @param {string} label
 */
export function field(tag, key, label) {
  const oninput = (/** @type {Event} */ { target }) => {
    remember(key, /** @type {HTMLInputElement} */ (target).value);
    redraw();
  };
  return keyed(
    key,
    Object.assign(element(tag, ""), { value: recall(key, ""), placeholder: label, ariaLabel: label, oninput }),
  );
}

/**
 * A heading that opens. What it holds is made only then.
 * @param {{key: string, classes: string, open: boolean, onToggle?: (open: boolean) => void}} settings
 * @param {Content} heading
 * @param {() => Content} body
 */
export function fold({ key, classes, open, onToggle }, heading, body) {
  const isOpen = recall(key, open);
  const onclick = (/** @type {Event} */ event) => {
    event.preventDefault();
    onToggle?.(!isOpen);
    remember(key, !isOpen);
    redraw();
  };
  const summary = keyed(`${key} heading`, Object.assign(element("summary", "", heading), { onclick }));
  return keyed(key, Object.assign(element("details", classes, summary, isOpen && body()), { open: isOpen }));
}

/**
 * Shows `pageSize` of `items`, and a button for more.
 * @template T
 * @param {string} key
 * @param {T[]} items
 * @param {number} pageSize
 * @param {(item: T, index: number) => HTMLElement} render
 */
export function paged(key, items, pageSize, render) {
  const shown = recall(`${key} shown`, pageSize);
  const extend = (/** @type {MouseEvent} */ { target }) => {
    const list = /** @type {HTMLElement} */ (target).previousElementSibling;
    remember(`${key} shown`, shown * 2);
    redraw();
    /** @type {HTMLElement | undefined} */ (list?.children[shown])?.focus();
  };
  const label = `Show more (${(items.length - shown).toLocaleString("en")} left)`;
  const list = element("div", "", items.slice(0, shown).map(render));
  return element("div", "", list, shown < items.length && button("more", label, extend));
}

/**
 * @param {string} label
 * @param {string | null | undefined} text
 * @param {State} [tone]
 */
export function block(label, text, tone) {
  if (typeof text !== "string") return null;
  const body = text ? element("pre", "", text) : element("p", "faint", "empty");
  return element("div", tone ? `block toned ${tone}` : "block", element("h4", "", label), body);
}
