"""Five real exports, with nothing but the column options."""

import pytest

import graphward as gw

TWITCH = "twitch_engb/musae_ENGB_"
EXPORTS = {
    "cora": (
        "cora_linqs/cora.cites",
        {"nodes": "cora_linqs/cora.content", "label": -1},
        (2708, 5429, 1433, [180, 217, 298, 351, 418, 426, 818]),
    ),
    "twitch": (
        f"{TWITCH}edges.csv",
        {
            "nodes": f"{TWITCH}target.csv",
            "features": f"{TWITCH}features.json",
            "id": "new_id",
            "label": "mature",
        },
        (7126, 35324, 3170 + 3, [3238, 3888]),
    ),
    **{
        data: (data, {"nodes": nodes, "label": label}, counts)
        for files, nodes, label, counts in [
            (
                ["quakers/quaker-edges.csv", "quakers/quakers-network.graphml"],
                "quakers/quaker-nodes.csv",
                "gender",
                (96, 162, 2, [15, 81]),
            ),
            (
                [
                    f"political_books/political-books-{end}"
                    for end in ("edges.csv", "network.graphml")
                ],
                "political_books/political-books-nodes.csv",
                "political_ideology",
                (105, 441, 16, [13, 43, 49]),
            ),
        ]
        for data in files
    },
}
BBBP = "bbbp/BBBP.csv", {"label": "p_np"}


@pytest.fixture(autouse=True)
def among_the_exports(real_data, monkeypatch):
    monkeypatch.chdir(real_data / "exports")


@pytest.mark.parametrize(("data", "options", "counts"), EXPORTS.values(), ids=EXPORTS)
def test_counts(data, options, counts):
    found = gw.inspect(data, **options)
    assert (found.nodes, found.edge_rows, found.features, sorted(found.classes.values())) == counts


def test_every_row_of_bbbp_is_a_graph_or_is_listed():
    found = gw.inspect(BBBP[0], **BBBP[1])
    assert found.graphs + found.unusable_rows == 2050
    assert found.unusable_rows == sum("not valid SMILES" in note for note in found.skipped) < 15


@pytest.mark.slow
@pytest.mark.parametrize(("data", "options"), [*(e[:2] for e in EXPORTS.values()), BBBP])
def test_run(data, options):
    metrics = gw.run(data, seeds=1, **options).metrics
    assert metrics["asr"].mean > metrics["base_rate"].mean


@pytest.mark.slow
def test_the_export_of_cora_gives_coras_accuracy():
    data, options, _ = EXPORTS["cora"]
    assert 0.83 < gw.run(data, None, **options).metrics["accuracy"].mean < 0.88
