"""The list of scenarios, each with what its report must show."""

from collections.abc import Callable
from dataclasses import dataclass

Body = Callable[[], None]


@dataclass(frozen=True)
class Scenario:
    title: str
    body: Body
    # Each is "KIND:VERDICT" for an operation, or "~PART:VERDICT" for a kernel with PART in its name. The
    # verdict is optional. "KIND=SIZE" is for an operation with SIZE in its shape.
    shows: tuple[str, ...]
    capability: int  # the least that it needs


SCENARIOS: dict[str, Scenario] = {}


def scenario(title: str, *shows: str, capability: int = 0) -> Callable[[Body], Body]:
    def register(body: Body) -> Body:
        SCENARIOS[body.__name__] = Scenario(title, body, shows, capability)
        return body

    return register
