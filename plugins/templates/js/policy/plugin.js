import { Decision } from "#planbox";

/** @param {import("#planbox").Failure} failure */
export function decide(failure) {
  const errors = failure.errors.join("; ");
  if (failure.kind === "validation" && failure.retriesUsed < failure.retriesAllowed) {
    return Decision.retry({ feedback: `Correct this: ${errors}` });
  }
  return Decision.skipDependents(errors);
}
