import unittest

from shop import labels, orders, prices


class Shop(unittest.TestCase):
    def test_price(self):
        self.assertEqual(prices.price(1205), "$12.05")

    def test_line(self):
        self.assertEqual(orders.line("tea", 2, 350), "tea       2 $7.00")

    def test_label(self):
        self.assertEqual(labels.label("tea", 0.25), "'tea', 25% off")
