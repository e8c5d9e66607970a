"""What the columns of one generated table share."""

import random
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

from faker import Factory

from recipe.generated.pools import Pools


class Person(NamedTuple):
    given: str
    family: str
    female: bool


@cache
def _faker(locale: str) -> Any:
    faker = Factory.create(locale, use_weighting=False)
    if locale == "it_IT":
        # Faker builds this list from a set, whose order changes with each process.
        addresses: Any = faker.provider("faker.providers.address")
        addresses.cities = sorted(addresses.cities)
    return faker


@dataclass
class Draw:
    rng: random.Random
    n_rows: int
    locale: str
    pools: Pools

    @property
    def is_foreign(self) -> bool:
        return not self.locale.startswith("en")

    @cached_property
    def faker(self) -> Any:
        faker = _faker(self.locale)
        faker.seed_instance(self.rng.getrandbits(32))
        return faker

    @cached_property
    def people(self) -> list[Person]:
        """One person a row, so that a row's name, gender and mailbox agree."""
        faker = self.faker
        return [
            Person(faker.first_name_female(), faker.last_name_female(), female=True)
            if self.rng.random() < 0.5
            else Person(faker.first_name_male(), faker.last_name_male(), female=False)
            for _ in range(self.n_rows)
        ]

    @cached_property
    def period_seed(self) -> int:
        """Seeds both ends of the table's periods, so that each row's end follows its start."""
        return self.rng.getrandbits(32)

    def pick(self, options: str) -> str:
        """One of several options that are written apart by bars."""
        return self.rng.choice(options.split("|"))

    def repeat(self, values: list[str]) -> list[str]:
        """A column of these values, some much commoner than others."""
        values = self.rng.sample(values, len(values))
        weights = [1 / place for place in range(2, len(values) + 2)]
        return self.rng.choices(values, weights, k=self.n_rows)
