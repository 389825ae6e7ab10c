def apply(texts: list[str], separator: str | None) -> str:
    return (", " if separator is None else separator).join(texts)
