import unittest
from datetime import date

from journal import Journal


class JournalTest(unittest.TestCase):
    def test_record(self):
        journal = Journal()
        journal.record("deployed", date(2030, 5, 1))
        self.assertEqual(journal.lines, ['["2030-05-01", "deployed"]'])
