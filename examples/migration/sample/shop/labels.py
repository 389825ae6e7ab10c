def label(name: str, discount: float) -> str:
    return "%r, %.0f%% off" % (name, discount * 100)
