"""Backdoor attacks, one to a file."""

from graphward.attacks.adaptive_graphs import AdaptiveGraphs
from graphward.attacks.adaptive_nodes import AdaptiveNodes
from graphward.attacks.attack import Attack
from graphward.attacks.ba_logic import BaLogic
from graphward.attacks.cgba import CGBA
from graphward.attacks.dpgba import DPGBA, CleanDPGBA
from graphward.attacks.eba import EBA, CleanEBA
from graphward.attacks.ecgba import ECGBA
from graphward.attacks.erba import ERBA
from graphward.attacks.gba import GBA
from graphward.attacks.gclba import GCLBA
from graphward.attacks.gta import GTA
from graphward.attacks.lb import LB
from graphward.attacks.mia import MIA
from graphward.attacks.node_gta import CleanGTA, NodeGTA
from graphward.attacks.ops_gfs import OPSGFS
from graphward.attacks.pso_lb import PSOLB
from graphward.attacks.sba import SBA
from graphward.attacks.sclba import SCLBA
from graphward.attacks.sntba import SNTBA
from graphward.attacks.trap import TRAP
from graphward.attacks.uat import UATT, UATU
from graphward.attacks.ugba import UGBA, CleanUGBA
from graphward.catalogue import Catalogue

ATTACKS = Catalogue[Attack](
    "attack", Attack, BaLogic,
    ERBA, SBA, EBA, CleanEBA, ECGBA, CGBA, NodeGTA, CleanGTA, UGBA, CleanUGBA, DPGBA, CleanDPGBA,
    GBA, MIA, GTA, TRAP, SCLBA, GCLBA, OPSGFS, UATU, UATT,
    SNTBA, LB, PSOLB,
    AdaptiveNodes, AdaptiveGraphs,
)  # fmt: skip
