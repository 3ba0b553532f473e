"""What runs on the GPU. A job tells facts, and the part that started it judges them."""

import json


class Refused(Exception):
    """The driver or a library returned an error."""


def tell(**facts: object) -> None:
    with open("facts.jsonl", "a") as file:
        file.write(json.dumps(facts) + "\n")
