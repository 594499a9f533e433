"""The shipped examples work in `run` and in a grid. `test_interruptions` sends them to workers."""

import graphward as gw
from tests.sweeps.grids import EXAMPLES, read_results


def test_the_example_attack_works_and_the_example_defense_removes_it(tmp_path):
    named = "my_attack.py:Beacon", "my_model.py:Net", "my_defense.py:DropLong"
    settings = {"train.epochs": 30}
    result = gw.run("digits", *(f"{EXAMPLES}/{each}" for each in named), seeds=1, settings=settings)
    found = {name: estimate.mean for name, estimate in result.metrics.items()}
    assert found["asr_undefended"] > found["asr"] + 0.3
    assert found["rtc"] == 0

    assert gw.bench(EXAMPLES / "grid.toml", out=tmp_path).computed == 16
    rows = {tuple(row.values())[1:5]: row for row in read_results(tmp_path)}
    assert float(rows["beacon", "my_model:Net", "drop-long", "0"]["asr"]) == found["asr"]
