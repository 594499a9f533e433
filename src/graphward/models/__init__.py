"""Victims and surrogates, and the one interface through which methods reach any model."""

from graphward.catalogue import Catalogue
from graphward.models.acm_gcn import ACMGCN
from graphward.models.fastgcn import FastGCN
from graphward.models.gat import GAT
from graphward.models.gcn import GCN
from graphward.models.gin import GIN
from graphward.models.linkx import LINKX
from graphward.models.model import Architecture
from graphward.models.sage import SAGE, SAGEMax, SAGEMin
from graphward.models.saint import SAINTEdge, SAINTNode, SAINTWalk

MODELS = Catalogue[Architecture](
    "model", Architecture,
    GCN, GAT, GIN, SAGE, SAGEMax, SAGEMin, SAINTNode, SAINTEdge, SAINTWalk, FastGCN, ACMGCN, LINKX,
)  # fmt: skip
