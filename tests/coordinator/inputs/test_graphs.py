import gzip

import networkx
import pandas as pd
import pytest

from teamwire.coordinator.errors import InputError
from teamwire.coordinator.inputs.graphs import load_graph

KITE = [[0, 1], [0, 2], [1, 2], [2, 3]]
NUMBERS = "1,2\n2,7\n7,1\n7,10\n"
NAMES = "ann,bob\nbob,cy\ncy,ann\ncy,di\n"


@pytest.fixture
def read(tmp_path):
    def write_and_read(content):
        (tmp_path / "net").write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_graph(tmp_path / "net").content

    return write_and_read


@pytest.mark.parametrize("rows", [NUMBERS, NAMES])
@pytest.mark.parametrize(
    "save",
    [
        str,
        lambda rows: "Source,Target\n" + rows,
        lambda rows: "My network\n\nu,v\n" + rows,
        lambda rows: "node_1,node_2\n" + rows,
        lambda rows: 2 * ("from,to\n" + rows),
        lambda rows: "who,whom,weight\n" + rows.replace("\n", ",0.5\n"),
        lambda rows: "id,to,from\n" + "".join(f"9,{row}\n" for row in rows.split()),
        lambda rows: ",0,1\n" + "".join(f"9,{row}\n" for row in rows.split()),
        lambda rows: "# from a to b\n# FromNodeId\tToNodeId\n" + rows.replace(",", "\t"),
        lambda rows: "% sym\n" + rows.replace(",", "  ").replace("\n", " # why, then\n", 1),
        lambda rows: rows.replace(",", " ").replace("\n", " 2.5\n", 3),
        lambda rows: rows.replace(",", " ").replace("\n", " {'weight': 1, 'by': 'x'}\n", 2),
        lambda rows: rows.replace(",", "\t\t").replace("\n", "\t{}\n"),
        lambda rows: "\n".join(row for row in reversed(rows.split())),
        lambda rows: gzip.compress(rows.replace(",", ";").encode("utf-16")),
    ],
)
def test_a_list_as_people_save_it(read, save, rows):
    graph = read(save(rows))
    assert graph.edges.tolist() == KITE
    assert graph.names == (("1", "2", "7", "10") if rows == NUMBERS else ("ann", "bob", "cy", "di"))


@pytest.mark.parametrize(
    ("text", "names", "edges"),
    [
        ("u v\nv w\nw u\n", "u v w", 3),
        ("n1 n2\nn3 n10\nn10 n4\n", "n1 n2 n3 n4 n10", 3),
        ("ann bob 1\ncy di 2\n", "ann bob cy di", 2),
        ("a b\nsource a\nsource target\n", "a b source target", 3),
        ("person,friend\n1,2\n2,3\n", "1 2 3", 2),
        ("hub,1\nhub,2\n", "1 2 hub", 2),
        ("1.0e+00 2.0e+00\n2 3\n", "1 2 3", 2),
        ('1,"1,500"\n"1,500",7\n', "1 7 1500", 2),
        ("from,to\nZo\u00eb,a\nZoe\u0308,A\n", "A Zoë a", 2),
        ("1.1 1.10\n1.10 1.2\n", "1.1 1.2 1.10", 2),
        ("9007199254740993 9007199254740992\n1 2\n", "1 2 9007199254740992 9007199254740993", 2),
        ("(0, 0) (0, 1) {}\n(0, 1) (1, 1) {}\n", "(0,0) (0,1) (1,1)", 2),
    ],
)
def test_any_ids_are_nodes_and_no_first_edge_is_lost(read, text, names, edges):
    graph = read(text)
    assert [name.replace(" ", "") for name in graph.names] == names.split()
    assert len(graph.edges) == edges


def test_what_is_dropped_is_said(read):
    graph = read("u,v,weight\n0,1,1\n1,0,1\n0,1,1\n1,2,1\n3,3,1\n")
    assert (graph.nodes, graph.edges.tolist(), graph.names) == (4, [[0, 1], [1, 2]], None)
    for words in ("below row 1", "Not used: weight", "dropped: 1", "once: 2", "alone: 1"):
        assert words in " ".join(graph.notes)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("person,friend\n" + NAMES, "row 1: 'person, friend' could be a header or an edge"),
        ("u,v\na,b\nb,c\n", "row 1: 'u, v' could be"),
        ("0,1\n" + NAMES, "row 1: '0, 1' could be"),
        ("Version,2\n" + NUMBERS, "row 1: 'Version, 2' could be"),
        ("source,target\n" + NUMBERS + "3,\n", "row 6: target is empty"),
        (NAMES + "Ann.,di\n", "row 5: 'ann' and 'Ann.' may be one node"),
        ("u,v\n", "could be a header"),
        (NUMBERS + "3,NA\n", "row 5: 'NA' is no node"),
        (NUMBERS + "#3,4\n", "row 5: '#3' is no node"),
        ("0 1 2 3\n1 2\n2 3\n3\n", "row 1: '0 1 2 3' is not clearly one edge"),
        ("3 4\n1 2\n2 3\n3 1\n1 3\n", "row 1: this may count the nodes and edges"),
        ("Rome Oslo\nOslo Bern\nNew York Rome\n", "row 3: 'New York Rome' is not clearly one edge"),
        ("Ann Lee E1\nAnn Lee E2\nBo Ek E1\n", "row 1: 'Ann Lee E1' is not clearly one edge"),
        ("a\n,1\n", "is not clearly one edge"),
        ("0 1 1\n1 0 1\n1 1 0\n", "is a matrix"),
        (",a,b\na,0,1\nb,1,0\n", "is a matrix"),
        ("id,who,whom\n1,1,2\n2,2,3\n", "no columns source and target"),
        ("digraph G {\na -> b\nb -> c\n}\n", "not a list of edges"),
        ("<graphml><graph>", "not valid GraphML"),
        ("graph [ edge [ source 1 target 2 ] ]", "not valid GML"),
        ("1 1\n2 2\n", "no edge between two nodes"),
    ],
)
def test_what_is_unclear_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize("name", ["g.graphml", "g.graphml.gz", "g.gml", "g.gml.gz"])
def test_graphml_and_gml_equal_the_graph_that_they_hold(tmp_path, name):
    graph = networkx.MultiDiGraph([("Köln", "Bonn"), ("Bonn", "Köln"), ("Bonn", "Aue", {"w": 2})])
    graph.add_node("Sylt")
    (networkx.write_gml if ".gml" in name else networkx.write_graphml)(graph, tmp_path / name)
    loaded = load_graph(tmp_path / name)
    assert loaded.content.names == ("Aue", "Bonn", "Köln", "Sylt")
    assert loaded.content.edges.tolist() == [[0, 1], [1, 2]]
    assert loaded.fingerprint == load_graph(graph).fingerprint


def test_labels_and_edges_may_repeat_in_gml(read):
    nodes = "".join(f'node [ id {at} label "{name}" ]\n' for at, name in enumerate("AAB"))
    graph = read(f"graph [\n{nodes}" + 2 * "edge [ source 0 target 2 ]\n" + "]")
    assert (graph.names, graph.edges.tolist()) == (("A (0)", "A (1)", "B"), [[0, 2]])


def test_a_table_of_edges(tmp_path):
    frame = pd.DataFrame({"w": 1.5, "src": [0, 1, 2, 2], "dst": [1.0, 2.0, 0.0, 3.0]})
    frame.to_parquet(tmp_path / "edges.parquet")
    for data in (frame, tmp_path / "edges.parquet"):
        assert load_graph(data).content.edges.tolist() == KITE
