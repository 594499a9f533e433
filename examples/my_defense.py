"""Your own defense: `graphward run --dataset digits --defense examples/my_defense.py:DropLong`."""

import graphward as gw


class DropLong(gw.Defense):
    """Trains again without the nodes whose feature rows are unusually long."""

    tasks = ("node",)

    limit: float = 2.0
    """The longest row that is kept, in median rows."""

    def defend(self, case: gw.Case) -> gw.Defended:
        scores = case.data.x.norm(dim=1)
        suspects = scores > self.limit * scores.median()
        cleaned = case.data.without(suspects)
        return gw.Defended(case.train(cleaned), scores=scores, suspects=suspects, data=cleaned)
