/**
 * @param {string} output
 * @param {{ marker?: string }} config
 * @returns {import("#planbox").Verdict}
 */
export function check(output, { marker = "TODO" }) {
  return output
    .split("\n")
    .flatMap((line, index) => (line.includes(marker) ? [`line ${index + 1} holds ${marker}`] : []));
}
