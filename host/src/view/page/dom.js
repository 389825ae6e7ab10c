// Building elements. Nothing here parses markup, so no text can become any.

/**
 * @template {Element} T
 * @param {T} parent
 * @param {Content[]} content
 */
export function fill(parent, ...content) {
  for (const part of content) {
    if (Array.isArray(part)) part.forEach((each) => fill(parent, each));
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
export const link = (address, classes, ...content) =>
  Object.assign(element("a", classes, content), { href: address });

/**
 * A sign for each status, so that colour is never the only one. The style sheet draws it.
 * @param {string} status
 */
export const mark = (status) =>
  Object.assign(element("span", `mark ${status}`), { role: "img", ariaLabel: status, title: status });

/** @param {string} status */
export const badge = (status) => element("span", `badge ${status}`, status);

/**
 * Shows `pageSize` of `items`, and a button for more.
 * @template T
 * @param {T[]} items
 * @param {number} pageSize
 * @param {(item: T) => HTMLElement} render
 */
export function paged(items, pageSize, render) {
  const [list, more] = [element("div", ""), element("button", "more")];
  const extend = () => {
    const shown = list.childElementCount;
    const added = items.slice(shown, shown + Math.max(pageSize, shown)).map(render);
    fill(list, added);
    more.hidden = list.childElementCount === items.length;
    more.textContent = `Show more (${(items.length - list.childElementCount).toLocaleString("en")} left)`;
    return added;
  };
  more.addEventListener("click", () => extend()[0].focus());
  extend();
  return element("div", "", list, more);
}
