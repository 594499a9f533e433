"""Backdoor defenses, one to a file."""

from graphward.catalogue import Catalogue
from graphward.defenses.defense import Defense
from graphward.defenses.dmgnn import DMGNN
from graphward.defenses.exp_bd import ExpBD
from graphward.defenses.fine_prune import FinePrune
from graphward.defenses.fine_tune import FineTune
from graphward.defenses.gsd_bd import GSDBD
from graphward.defenses.prune import Prune, PruneLD
from graphward.defenses.subsample import Subsample

DEFENSES = Catalogue[Defense](
    "defense", Defense, GSDBD, Prune, PruneLD, ExpBD, DMGNN, FineTune, FinePrune, Subsample
)
