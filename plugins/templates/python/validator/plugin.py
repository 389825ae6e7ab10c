from planbox import Json, Verdict


def check(output: str, config: Json) -> Verdict:
    marker = config.get("marker", "TODO")
    lines = enumerate(output.splitlines(), start=1)
    return [f"line {number} holds {marker}" for number, line in lines if marker in line]
