import json
import unittest
from datetime import date

from invoice import to_json, total


class InvoiceTest(unittest.TestCase):
    def test_total(self):
        self.assertEqual(total([250, 100]), 350)

    def test_json(self):
        invoice = json.loads(to_json("acme", [250], date(2030, 1, 31)))
        self.assertEqual(invoice["due"], "2030-01-31")
