"""Backdoor attacks, one to a file."""

from graphward.attacks.attack import Attack
from graphward.attacks.ba_logic import BaLogic
from graphward.attacks.erba import ERBA
from graphward.attacks.gba import GBA
from graphward.attacks.gta import GTA
from graphward.attacks.mia import MIA
from graphward.catalogue import Catalogue

ATTACKS = Catalogue[Attack]("attack", Attack, BaLogic, ERBA, GBA, MIA, GTA)
