from shop.prices import price


def line(name: str, count: int, cents: int) -> str:
    return "%-8s%3d %s" % (name, count, price(count * cents))
