// The part of the address after `#`, such as `run=NAME&task=review[3]&attempt=1`.

export const here = () => new URLSearchParams(location.hash.slice(1));

/** The run that a served page shows. It is empty for the list of runs, and in a file. */
export const runName = () => here().get("run") ?? "";

/**
 * An address within the run that is shown, unless `parts` names another.
 * @param {Record<string, string | number | undefined>} parts
 */
export function address(parts) {
  const readable = (/** @type {string} */ text) =>
    encodeURIComponent(text).replace(/%(5B|5D|2F|40)/g, decodeURIComponent);
  const given = Object.entries({ run: runName(), ...parts }).filter(([, value]) => value);
  return `#${given.map(([key, value]) => `${key}=${readable(String(value))}`).join("&") || "tasks"}`;
}
