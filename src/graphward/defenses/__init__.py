"""Backdoor defenses, one to a file."""

from graphward.catalogue import Catalogue
from graphward.defenses.defense import Defense
from graphward.defenses.prune import Prune

DEFENSES = Catalogue[Defense]("defense", Defense, Prune)
