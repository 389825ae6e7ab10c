from planbox import Decision, Failure, Json, Retry, SkipDependents


def decide(failure: Failure, config: Json) -> Decision:
    errors = "; ".join(failure.errors)
    if failure.kind == "validation" and failure.retries_used < failure.retries_allowed:
        return Retry(feedback=f"Correct this: {errors}")
    return SkipDependents(errors)
