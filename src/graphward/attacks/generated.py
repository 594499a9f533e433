"""What the node attacks that descend from UGBA's code have in common."""

from abc import abstractmethod

from pydantic import PositiveInt
from torch import Tensor

from graphward.attacks.attack import Attack, Poisoning
from graphward.models.model import Model
from graphward.training.trainer import classification_loss
from graphward.triggers.access import Access
from graphward.triggers.bilevel import Bilevel, LoopSettings
from graphward.triggers.generator import Generator, PlainGenerator
from graphward.triggers.learned import Pattern, Shape
from graphward.triggers.scaffold import Scaffold
from graphward.triggers.trigger import Losses

SHARED_DEPARTURES = (
    " The generator is `hidden` wide and not as wide as the features, works in units of a typical"
    " row, obeys the norm limit, and has weight decay only where that is a setting. The surrogate"
    " has the protocol's dropout."
)
CLEAN_FORM = "The Ba-Logic paper's clean-label form: hosts are labelled nodes of the target class."


class GeneratorAttack(Attack, LoopSettings):
    tasks = ("node",)

    hidden: PositiveInt = 64
    """The generator's hidden width."""

    @abstractmethod
    def hosts(self, access: Access) -> Tensor: ...

    @abstractmethod
    def learn(self, loop: Bilevel, access: Access, hosts: Tensor) -> tuple[Generator, Losses]: ...

    def poison(self, access: Access) -> Poisoning:
        hosts = self.hosts(access)
        loop = Bilevel(access, hosts, PlainGenerator, Shape.of(access, self.hidden))
        generator, losses = self.learn(loop, access, hosts)
        return Poisoning(hosts, generator, labels=self.labels_for(hosts, access), losses=losses)


def labelled_loss(surrogate: Model, batch: Scaffold, pattern: Pattern) -> Tensor:
    """The cross-entropy over the labelled nodes and the triggered ones."""
    return classification_loss(surrogate, batch.fill(pattern))


def dissimilarity(batch: Scaffold, pattern: Pattern, floor: float) -> Tensor:
    """UGBA's L_c: how far the cosine falls short of `floor`, as a mean over the present edges."""
    cosines, present = batch.edge_cosines(pattern)
    return (floor - cosines).relu() @ present / present.sum()
