/**
 * @param {string} output
 * @param {{ max_characters: number }} config
 */
export function check(output, { max_characters: most }) {
  const { length } = [...output];
  return length <= most ? [] : [`it has ${length} characters, and ${most} fit`];
}
