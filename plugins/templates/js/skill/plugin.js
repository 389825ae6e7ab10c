import { Blocked, files } from "#planbox";

/** @param {{ path: string }} inputs */
export function run({ path }) {
  const words = files.readText(path).split(/\s+/).filter(Boolean).length;
  if (words === 0) {
    throw new Blocked(`${path} has no words`);
  }
  return { words };
}
