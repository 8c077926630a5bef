"""The one rule for removals that need --allow-mass-removal."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from muster.plan.options import Options
from muster.text import some

_FEW = 2
_NAMES_SHOWN = 50


def _listed(names: Collection[str]) -> str:
    return some(sorted(names), _NAMES_SHOWN)


@dataclass(frozen=True)
class Removal:
    """The things of one kind that a cluster has, and which of them the file keeps."""

    kind: str
    """In the plural, for messages. Consent is stored under it, so it never changes."""
    existing: Collection[str]
    staying: Collection[str]
    """It may name new ones too, which make up for none that goes."""
    begun: Collection[str] = ()
    """On their way out since an earlier run. They count as gone."""
    records_itself: bool = False
    """`begun` has all of them from the first step of their removal on, so no consent has to be stored."""
    in_words: Callable[[Collection[str]], str] = _listed

    @cached_property
    def in_service(self) -> set[str]:
        return set(self.existing) - set(self.begun).difference(self.staying)

    @cached_property
    def leaving(self) -> set[str]:
        return self.in_service.difference(self.staying)

    @property
    def is_mass(self) -> bool:
        """All of two or more, or more than half and more than two."""
        removed, of = len(self.leaving), len(self.in_service)
        return removed == of >= _FEW or removed > max(_FEW, of / 2)

    def __str__(self) -> str:
        removed, of = len(self.leaving), len(self.in_service)
        return f"the {self.kind} {self.in_words(self.leaving)} ({removed} of {of})"


def mass_removal_refusals(removals: Iterable[Removal], options: Options) -> Iterator[str]:
    """At most one, which names every kind."""
    if not options.allow_mass_removal and (many := "; ".join(str(each) for each in removals if each.is_mass)):
        yield f"this removes {many}. If this is the right file and that is meant, pass --allow-mass-removal"
