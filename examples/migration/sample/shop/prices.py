def price(cents: int) -> str:
    return "$%d.%02d" % divmod(cents, 100)
