"""Victims and surrogates, and the one interface through which methods reach any model."""

from graphward.catalogue import Catalogue
from graphward.models.gat import GAT
from graphward.models.gcn import GCN
from graphward.models.gin import GIN
from graphward.models.model import Architecture

MODELS = Catalogue[Architecture]("model", Architecture, GCN, GAT, GIN)
