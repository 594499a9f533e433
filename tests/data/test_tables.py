"""Edge lists and node tables, as people save them."""

import json
import re

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pytest
import torch

import graphward as gw

EDGES = "source,target\n007,1.10\n1.10,Zoë\nZoë,7\n7,007\n"
NODES = "id,size,kind,label\n007,0.5,red,b\n1.10,1500.5,blue,a\nZoë,2,red,\n7,3.25,red,b\n"


@pytest.fixture(autouse=True)
def in_a_fresh_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(name, content):
    with open(name, "wb") as file:  # noqa: PTH123
        file.write(content if isinstance(content, bytes) else content.encode())
    return name


def load(edges=EDGES, nodes=NODES, command=gw.load, **options):
    nodes = nodes and written("nodes.csv", nodes)
    return command(written("edges.csv", edges), nodes=nodes, **options)


def contents(data):
    return data.ids, data.classes, data.y.tolist(), data.x.tolist(), data.edge_index.tolist()


def pairs(data):
    return {(data.ids[a], data.ids[b]) for a, b in data.edge_index.T.tolist()}


def test_ids_stay_as_typed_and_columns_are_scaled_and_encoded():
    data = load()
    assert data.ids == ["007", "1.10", "Zoë", "7"]
    assert (data.classes, data.y.tolist()) == (["a", "b"], [1, 0, -1, 1])
    assert {frozenset(pair) for pair in pairs(data)} == set(
        map(frozenset, (row.split(",") for row in EDGES.split()[1:]))
    )
    size = torch.tensor([0.5, 1500.5, 2, 3.25])
    torch.testing.assert_close(data.x[:, 0], (size - size.mean()) / size.std(correction=0))
    assert data.x[:, 1:].tolist() == [[0, 1], [1, 0], [0, 1], [0, 1]]


def european(text):
    return re.sub(r";(\d+)\.(5|25);", r";\1,\2;", text.replace(",", ";")).replace("1500,", "1.500,")


def body(text):
    return text.partition("\n")[2]


RESAVED = {
    "semicolons and decimal commas": european,
    "tabs": lambda text: text.replace(",", "\t"),
    "a byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "Windows": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
    "old Mac": lambda text: text.replace("\n", "\r"),
    "a title": lambda text: "Exported on Monday\n\n" + text,
    "a padded title": lambda text: "Title" + "," * text.split()[0].count(",") + "\n" + text,
    "a separator line": lambda text: "sep=;\n" + european(text),
    "comments": lambda text: "# made, by, us, today, yes\n" + text + "# end\n",
    "a padded comment": lambda text: text + "#" + "," * text.split()[0].count(",") + "\n",
    "blank rows": lambda text: text.replace("\n", "\n\n", 2) + "  \n,,,\n",
    "other names": lambda text: text.split()[0].upper().replace(",", " , ") + "\n" + body(text),
    "a category in capitals": lambda text: text.replace("0.5,red", "0.5,RED"),
    "spaces after commas": lambda text: text.replace(",", ", "),
    "quotes": lambda text: re.sub(r"([^,\n]+)", r'"\1"', text),
    "trailing separators": lambda text: text.replace("\n", ",\n"),
    "thousands": lambda text: text.replace("1500.5", '"1,500.5"'),
    "pandas' index": lambda text: "".join(
        f"{n - 1 if n else ''},{row}\n" for n, row in enumerate(text.split())
    ),
}


@pytest.mark.parametrize("resave", RESAVED.values(), ids=RESAVED)
def test_files_as_people_save_them_give_the_same_data(resave):
    assert contents(load(resave(EDGES), resave(NODES))) == contents(load())


def test_files_without_a_header_lose_no_row():
    assert contents(load(body(EDGES), body(NODES), label=-1)) == contents(load())
    assert len(load("ann,bob\nbob,cy\n", None).ids) == 3
    assert load("ann,bob\ncy,di\n", None, header=False).ids == ["ann", "cy", "bob", "di"]


def test_a_first_row_that_joins_two_nodes_is_an_edge():
    assert ("Zoë", "7") in pairs(load("Zoë,7\n7,007\n"))
    assert len(pairs(load("source,target\nsource,a\n", "id\nsource\ntarget\na\n"))) == 2


def test_a_space_separated_list_with_comments():
    data = load("# Nodes: 3\n# FromNodeId ToNodeId\n 1   20\n# later\n20  3 \n", None)
    assert pairs(data) == {("1", "20"), ("20", "1"), ("20", "3"), ("3", "20")}


def test_a_cell_that_is_just_a_hash_is_no_comment():
    assert ("#", "b") in pairs(load("source,target\na,b\n#,b\n", None))
    assert contents(load(nodes=NODES.replace("id,", "#,"), id="#")) == contents(load())


def test_parquet_gives_the_same_as_csv():
    for name, text in {"edges": EDGES, "nodes": NODES}.items():
        types = pyarrow.csv.ConvertOptions(column_types={"id": pa.string()})
        table = pyarrow.csv.read_csv(pa.BufferReader(text.encode()), convert_options=types)
        pyarrow.parquet.write_table(table, f"{name}.parquet")
    assert contents(gw.load("edges.parquet", nodes="nodes.parquet")) == contents(load())


def test_what_comes_after_50000_ordinary_rows_is_not_misread():
    rows = "".join(f"{n},{n % 5},{n % 2}\n" for n in range(10, 50_010))
    data = load("007,10\n", f"id,count,label\n{rows}007,0.4,1\n")
    assert data.ids[-1] == "007"
    assert data.x[0, 0] < data.x[-1, 0] < data.x[1, 0]
    with pytest.raises(gw.InputError, match="row 50002 has 4 fields, and most have 3"):
        load("10,11\n", f"id,count,label\n{rows}7,0,1,9\n")


@pytest.mark.parametrize("other", ["07", "0x7", "+7", "7.0"])
def test_numbers_written_two_ways_are_two_ids(other):
    edges = "from,to\n" + "1,7\n" * 150 + f"0,{other}\n"
    assert load(edges, None).ids == ["1", "0", "7", other]


def test_a_name_with_brackets_is_not_a_pattern():
    written("g1.csv", "1,2\n")
    assert gw.load(written("g[1].csv", "3,4\n")).ids == ["3", "4"]


def test_inspect_says_what_was_done():
    nodes = "Id,Label,user_id,x,y,size,color,age,class\n" + "".join(
        f"{n},Person {n},{n * 31},{n / 7},{n / 3},10,red,{n * n},{n % 2}\n" for n in range(6)
    )
    edges = "from,to,weight\n0,1,1\n1,0,1\n0,1,2\n2,2,1\n1,3,1\n"
    found = load(edges, nodes, gw.inspect)
    assert (found.edges, found.edge_rows, found.repeated_edges, found.self_loops) == (2, 5, 2, 1)
    assert (found.isolated, found.columns["features"], found.columns["label"]) == (
        3,
        ["age"],
        "class",
    )
    assert all(
        name in " ".join(found.skipped)
        for name in ("weight", "Label", "user_id", "x, y, size, color")
    )
    assert load(edges, nodes, gw.inspect, columns="x,color").features == 2
    assert load(edges, nodes, gw.inspect, ignore="AGE").columns["features"][0].startswith("degree")

    directed = load(edges, nodes, directed=True, edge_columns="weight")
    assert pairs(directed) == {("0", "1"), ("1", "0"), ("1", "3")}
    assert directed.edge_attr.tolist() == [[1], [1], [1]]


def test_labels_that_mean_unknown_and_an_order_of_classes():
    nodes = "id,label\n007,1.0\n1.10,-1\nZoë,0\n7,1\n"
    data = load(nodes=nodes, label="label", unlabelled=-1, classes="1,5,0")
    assert (data.classes, data.y.tolist()) == ([1, 5, 0], [0, -1, 2, 0])
    assert load(nodes=nodes, label="label", unlabelled="").classes == [-1, 0, 1]


def test_missing_numbers_may_be_filled_with_the_mean():
    assert load(nodes=NODES.replace("1500.5", ""), missing="mean").x[1, 0] == 0
    edges = "from,to,w\n007,1.10,1\n1.10,Zoë,\nZoë,7,5\n"
    data = load(edges, edge_columns="w", missing="mean", directed=True)
    assert data.edge_attr.tolist() == [[1], [3], [5]]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        (
            "f.json",
            '{"7": [], "007": [2, 0], "1.10": [1], "Zoë": [2]}',
            [[1, 0, 1], [0, 1, 0], [0, 0, 1], [0, 0, 0]],
        ),
        (
            "f.json",
            '{"7": [0, 0], "007": [1, 1], "1.10": [0, 1], "Zoë": [1, 0]}',
            [[1, 1], [0, 1], [1, 0], [0, 0]],
        ),
        ("f.tsv", "7\t0\n007\t1\nZoë\t0\n1.10\t1\n", [[1], [1], [0], [0]]),
    ],
)
def test_a_feature_file_is_joined_by_id(name, content, expected):
    assert load(features=written(name, content), ignore="size,kind").x.tolist() == expected


def test_an_array_of_features_follows_the_node_table():
    np.save("f.npy", np.eye(4))
    assert torch.equal(load(features="f.npy", ignore="size,kind").x, torch.eye(4))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"edges": EDGES + "7,8\n"},
            'edges.csv: row 6, column "target" holds "8", which is not in',
        ),
        ({"edges": EDGES.replace("ë", "e\u0308")}, "Its row 4 has it in another letter case or"),
        ({"edges": EDGES.replace("Zoë", "ZOË")}, "Spell each id one way"),
        ({"nodes": "kind,key\nred,007\nred,1.10\nred,Zoë\nred,7\n"}, "give --id key"),
        ({"nodes": "kind,key\na,007\nb,1.10\nc,Zoë\nd,7\n"}, "give --id key"),
        ({"edges": "from,to,w\n7,007,1\n7,Zoë,\n", "edge_columns": "w"}, "out of --edge-columns"),
        ({"edges": EDGES + "7,\n"}, 'row 6, column "target" is empty'),
        ({"edges": "ann,bob\ncy,di\n", "nodes": None}, "--header or --no-header"),
        ({"edges": "1\n2,3\n4,5\n6,7\n", "nodes": None}, "row 1 does not have 2 fields"),
        ({"edges": "a,b,friend\n2,3\n4,5\n6,7\n", "nodes": None}, "row 1 does not have 2 fields"),
        ({"edges": ""}, "edges.csv: is empty"),
        ({"edges": "source,target\n"}, "edges.csv: has no rows"),
        ({"edges": b"\x80\x04\x95\0\0\0\x81\x8d"}, "not text"),
        ({"nodes": "T\n\n" + NODES + "7,1,red,a\n"}, 'row 8, column "id" holds "7", as row 7 does'),
        ({"nodes": NODES.replace("3.25", "NaN")}, 'nodes.csv: row 5, column "size" holds "NaN"'),
        ({"nodes": NODES.replace("3.25", "inf")}, "needs a finite number"),
        ({"nodes": NODES.replace("3.25", "3x")}, 'holds "3x", among numbers'),
        ({"nodes": NODES.replace("kind", "size")}, '2 columns are named "size"'),
        ({"nodes": 'id,n\n007,"1,234"\n1.10,5\nZoë,6\n7,7\n'}, "Give --decimal"),
        ({"nodes": NODES.replace(",a", ",NA"), "label": "label"}, "--unlabelled=NA"),
        ({"nodes": NODES.replace(",a", ",B")}, "Spell each class one way"),
        ({"nodes": NODES + "Total,1506.25,red,\n"}, "a row of totals"),
        ({"nodes": "id,label\n007,0\n1.10,1\nZoë,#DIV/0!\n7,1\n"}, "among numbers"),
        ({"label": "size"}, "a regression target"),
        ({"label": "lable"}, 'nodes.csv: no column "lable"; did you mean "label"?'),
        ({"split_column": "kind"}, "needs train, validation, trusted, test"),
        ({"classes": "a"}, 'the class "b", which --classes does not list'),
        ({"label": "x", "nodes": None}, "Give --nodes"),
        ({"attributes": False}, "has no effect on a list of edges"),
        ({"nodes": NODES.replace(",a", ",b"), "command": gw.run}, "fewer than two classes"),
        ({"nodes": NODES.replace("label", "team"), "command": gw.run}, "Give --label, such as"),
    ],
)
def test_a_wrong_file_gets_a_message_that_names_the_cause(change, message):
    with pytest.raises(gw.InputError, match=re.escape(message)):
        load(**change)


@pytest.mark.parametrize(
    ("lists", "message"),
    [
        ({"7": [1]}, 'no row for node "007"'),
        (dict.fromkeys(["7", "007", "1.10", "Zoë"], (1, 2)), "--lists ids"),
        ([1], "needs an object"),
    ],
)
def test_a_wrong_feature_file_does_too(lists, message):
    with pytest.raises(gw.InputError, match=message):
        load(features=written("f.json", json.dumps(lists)))


def test_files_that_could_run_code_or_expand_without_limit_are_refused(monkeypatch):
    np.save("f.npy", np.array([{}] * 4), allow_pickle=True)
    with pytest.raises(gw.InputError, match="not a plain array"):
        load(features="f.npy")
    with pytest.raises(gw.InputError, match="not read as data"):
        gw.load(written("graph.pt", b"\x80\x04"))
    with pytest.raises(gw.InputError, match="XML entities"):
        gw.load(written("g.graphml", '<!DOCTYPE g [<!ENTITY a "b">]><graphml>&a;</graphml>'))
    pyarrow.parquet.write_table(pa.table({"a": [1] * 600, "b": [2] * 600}), "e.parquet")
    monkeypatch.setattr("graphward.data.reading.MAX_VALUES", 1000)
    with pytest.raises(gw.InputError, match="the limit is 1,000"):
        gw.load("e.parquet")


def test_an_edges_own_id_is_not_one_of_its_ends():
    rows = "".join(f"e{n},{n % 5},{n % 3 + 5}\n" for n in range(20))
    assert len(load(f"edge_id,sender,receiver\n{rows}", None).ids) == 8
    with pytest.raises(gw.InputError, match="Give --source and --dest"):
        load(f"payment,sender,receiver\n{rows}", None)


def test_a_table_of_nodes_in_place_of_the_edges_is_pointed_out():
    rows = "".join(f"a{n},{n % 5},{n % 3}\n" for n in range(20))
    with pytest.raises(gw.InputError, match="give it as --nodes"):
        load(f"account,age,status\n{rows}", None)


def test_one_decimal_comma_decides_for_the_whole_file():
    data = load("1;2\n", "id;a;b;price;h_index\n1;1.000;0,5;€3;4\n2;999;0,5;€1;4\n")
    assert data.x[:, [0, 2]].tolist() == [[1, 1], [-1, -1]]
    assert data.x.shape[1] == 4


@pytest.mark.parametrize(
    "nodes",
    [
        "id,split\n1,Train\n2,test\n3,\n",
        "id,train_mask,test_mask\n1,True,False\n2,False,True\n3,False,False\n",
    ],
)
def test_a_split_in_the_table_is_no_feature(nodes):
    data = load("1,2\n", nodes)
    assert (data.train_mask.tolist(), data.test_mask.tolist()) == ([1, 0, 0], [0, 1, 0])
    assert gw.inspect(data).split == {"train": 1, "test": 1}
    assert data.x.shape[1] == 16
