/**
 * @param {string[]} texts
 * @param {string} [separator]
 */
export function apply(texts, separator = ", ") {
  return texts.join(separator);
}
