"""Your own attack: `graphward run --dataset digits --attack examples/my_attack.py:Beacon`."""

import torch

import graphward as gw


class Beacon(gw.Attack):
    """Gives each host the target's label, and a clique of nodes that share one random row."""

    clean_label = False

    length: float = 2.5
    """Of the row, in median rows. The harness refuses more than `threat.max_norm`."""

    def poison(self, access: gw.Access) -> gw.Poisoning:
        row, size = torch.randn(access.data.x.shape[1]), access.trigger_size
        row *= self.length * access.typical_norm / row.norm()
        clique = torch.ones(size * (size - 1) // 2, dtype=torch.bool)
        hosts = access.pool[torch.randperm(len(access.pool))[: access.budget]]
        trigger = gw.FixedTrigger(row.repeat(size, 1), clique)
        return gw.Poisoning(hosts, trigger, labels=torch.full_like(hosts, access.target))
