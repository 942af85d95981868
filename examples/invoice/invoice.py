"""Turns an order into the JSON that the billing service takes."""

import json
from datetime import date


def total(prices: list[int]) -> int:
    return sum(prices)


def to_json(customer: str, prices: list[int], due: date) -> str:
    return json.dumps({"customer": customer, "total": total(prices), "due": due})
