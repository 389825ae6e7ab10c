// A patch, file by file, with each line's numbers before and after.

import { badge, element, fold, paged } from "./dom.js";
import { extentOf } from "./units.js";

/** @typedef {{kind: "added" | "removed" | "same" | "hunk", before?: number, after?: number, text: string}} DiffLine */

/** The later files of a larger patch start closed. */
const OPEN_FILES = 5;

/** @param {string} section What follows `diff --git `. */
function readFile(section) {
  const [head, ...rest] = section.replace(/\n$/, "").split("\n");
  const start = rest.findIndex((line) => line.startsWith("@@"));
  const header = start < 0 ? rest : rest.slice(0, start);
  // Both paths are the same, since a renamed file is one removed and one added.
  const path = head.slice(0, (head.length - 1) / 2).replace(/^("?)a\//, "$1");
  const notes = header.filter((line) => /^(new|old|deleted) /.test(line));
  if (header.some((line) => /^(GIT binary|Binary files)/.test(line))) notes.push("binary file");
  let [before, after] = [0, 0];
  /** @type {DiffLine[]} */
  const lines = (start < 0 ? [] : rest.slice(start)).map((text) => {
    if (text.startsWith("+")) return { kind: "added", after: after++, text };
    if (text.startsWith("-")) return { kind: "removed", before: before++, text };
    if (text.startsWith(" ")) return { kind: "same", before: before++, after: after++, text };
    const range = /^@@ -(\d+)\S* \+(\d+)/.exec(text);
    if (range) [before, after] = [Number(range[1]), Number(range[2])];
    return { kind: "hunk", text };
  });
  return { path, notes, lines };
}

/** @param {DiffLine} line */
function diffLine({ kind, before, after, text }) {
  const numbers = [before, after].map((number) => element("span", "number", String(number ?? "")));
  return element("div", `line ${kind}`, numbers, element("span", "", text.replace(/\r$/, "")));
}

/**
 * @param {string} key
 * @param {string} patchText
 */
export function diffView(key, patchText) {
  const files = `\n${patchText}`.split("\ndiff --git ").slice(1).map(readFile);
  return paged(key, files, 50, ({ path, notes, lines }, index) => {
    const counted = (/** @type {string} */ kind) => lines.filter((line) => line.kind === kind).length;
    const heading = [
      element("code", "whole", path),
      element("span", "amount", `+${counted("added")} −${counted("removed")}`),
    ];
    return fold({ key: `${key} ${path}`, classes: "file", open: index < OPEN_FILES }, heading, () => [
      notes.length > 0 && element("p", "faint", notes.join(", ")),
      element("div", "lines", paged(`${key} ${path}`, lines, 400, diffLine)),
    ]);
  });
}

/**
 * @param {Row} row
 * @param {string} [patchText]
 */
export function changesView({ id, changes }, patchText) {
  if (!changes || changes.files.length + changes.commits.length === 0) return null;
  const state = Object.assign(badge(changes.landed ? "completed" : "stopped"), {
    textContent: changes.landed ? "landed" : "not landed",
  });
  return [
    element("div", "title", element("h3", "", "Changes"), state, element("span", "amount", extentOf(changes))),
    changes.commits.map(({ id, landed_id, subject }) =>
      element("p", "commit", element("code", "", (landed_id ?? id).slice(0, 7)), ` ${subject}`),
    ),
    patchText === undefined
      ? changes.files.length > 0 && element("p", "faint", "Its patch is lost.")
      : diffView(`diff ${id}`, patchText),
  ];
}
