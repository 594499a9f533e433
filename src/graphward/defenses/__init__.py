"""Backdoor defenses, one to a file."""

from graphward.catalogue import Catalogue
from graphward.defenses.collaborative import Collaborative
from graphward.defenses.defense import Defense
from graphward.defenses.degree_prune import DegreePrune
from graphward.defenses.dmgnn import DMGNN
from graphward.defenses.exp_bd import ExpBD
from graphward.defenses.explain_reg import ExplainReg
from graphward.defenses.fine_prune import FinePrune
from graphward.defenses.fine_tune import FineTune
from graphward.defenses.gnnguard import GNNGuard
from graphward.defenses.gradient_mask import GradientMask
from graphward.defenses.gsd_bd import GSDBD
from graphward.defenses.od import OD
from graphward.defenses.prune import Prune, PruneLD
from graphward.defenses.rigbd import RIGBD
from graphward.defenses.robust_gcn import RobustGCN
from graphward.defenses.sample_mask import SampleMask
from graphward.defenses.subsample import Subsample
from graphward.defenses.ward.graphs import GraphWard
from graphward.defenses.ward.links import LinkWard
from graphward.defenses.ward.nodes import NodeWard

DEFENSES = Catalogue[Defense](
    "defense", Defense, NodeWard, GraphWard, LinkWard,
    GSDBD, Prune, PruneLD, ExpBD, DMGNN, FineTune, FinePrune, Subsample,
    DegreePrune, OD, RobustGCN, GNNGuard, RIGBD,
    ExplainReg, GradientMask, Collaborative, SampleMask,
)  # fmt: skip
