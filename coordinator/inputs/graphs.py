"""A user's network as numbered nodes and undirected edges, whatever form it came in."""

import os
import re
import warnings
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..formats.edge_lists import Listed, edges_of_table, edges_of_text
from ..formats.tables import MAX_CSV_BYTES, is_parquet, read_table
from ..formats.text_files import read_text
from .parameters import Loaded

MOST_NODES = 100_000
MOST_EDGES = 5_000_000
MOST_MARKUP_BYTES = 100_000_000  # networkx needs about 20 times a file's size in memory
_GML_START = re.compile(r"^[ \t]*graph\s*\[", re.MULTILINE)
# Other XML, Pajek, DOT and JSON, whose lines could pass for pairs of names.
_OTHER_FORMAT = re.compile(
    r'\s*(<\?xml|<gexf|\*vertices|\*network|(strict )?(di)?graph\b.*\{\s|[\[{]\s*\n|\{"directed")',
    re.IGNORECASE,
)


class Graph(NamedTuple):
    nodes: int  # numbered in the order of their ids
    edges: np.ndarray  # (edges, 2): the smaller node first, in ascending order
    names: tuple[str, ...] | None  # None if every node is called by its number
    notes: tuple[str, ...]  # what was dropped or assumed


def load_graph(data: Any) -> Loaded:
    """`data` is a file, a table of edges or a networkx graph. The content is a `Graph`."""
    is_file = isinstance(data, str | os.PathLike)
    source = str(data) if is_file else "the network"
    if hasattr(data, "is_directed"):
        listed = _edges_of_networkx(data)
    elif is_file and not is_parquet(data):
        listed = _edges_of_file(source)
    else:
        listed = edges_of_table(read_table(data))
    graph = _simplified(source, listed)
    identity = _codes(graph.edges).tobytes()
    if graph.names or graph.nodes > graph.edges.max() + 1:
        identity += repr((graph.nodes, graph.names)).encode()
    fingerprint = Loaded.of(source, graph, identity).fingerprint
    return Loaded.of(source if is_file else f"graph:{fingerprint[:8]}", graph, identity)


def _edges_of_file(path: str) -> Listed:
    text = read_text(path, "network", MAX_CSV_BYTES)
    start = text[:10_000]
    is_graphml = "<graphml" in start
    if not is_graphml and not _GML_START.search(start):
        if _OTHER_FORMAT.match(start):
            raise InputError(f"{path} is not a list of edges, GraphML or GML. Save it as one.")
        return edges_of_text(path, text)
    if len(text) > MOST_MARKUP_BYTES:
        raise InputError(f"{path} is over {MOST_MARKUP_BYTES:,} bytes. Save it as a list of edges.")
    try:
        with warnings.catch_warnings(action="ignore"):  # they concern attributes
            graph = _parse_graphml(text) if is_graphml else _parse_gml(text)
    except Exception as error:  # networkx lets a dozen kinds through
        kind = "GraphML" if is_graphml else "GML"
        raise InputError(f"{path} is not valid {kind}: {error!s:.200}. Export it again.") from None
    return _edges_of_networkx(graph)


def _parse_graphml(text: str) -> Any:
    import networkx

    return networkx.parse_graphml(text.lstrip())


def _parse_gml(text: str) -> Any:
    import networkx

    # networkx refuses repeated edges unless the file declares them, and repeated labels always.
    graph = networkx.parse_gml(_GML_START.sub(r"\g<0> multigraph 1 ", text, 1), label="id")
    labels = networkx.get_node_attributes(graph, "label")
    return networkx.relabel_nodes(graph, labels) if len({*labels.values()}) == len(graph) else graph


def _edges_of_networkx(graph: Any) -> Listed:
    places = {node: place for place, node in enumerate(graph)}
    pairs = np.array([(places[one], places[other]) for one, other in graph.edges()], np.int64)
    ids = list(map(str, graph))
    labels = [str(facts.get("label", facts.get("name", ""))) for facts in graph.nodes.values()]
    counts = Counter(labels)
    names = [
        (label if counts[label] == 1 else f"{label} ({node})") if label else node
        for node, label in zip(ids, labels, strict=True)
    ]
    notes = ["Its edges have a direction, but are used both ways."] * graph.is_directed()
    if any("weight" in facts for *_, facts in graph.edges(data=True)):
        notes.append("Its weights are not used.")
    return Listed(ids, names, pairs.reshape(-1, 2), notes)


def _simplified(source: str, listed: Listed) -> Graph:
    """Number the nodes, and join each pair once. The order of a file's rows makes no difference."""
    nodes = len(listed.ids)
    if nodes > MOST_NODES:
        raise InputError(f"{source} has {nodes:,} nodes, past the limit of {MOST_NODES:,}.")
    order = sorted(range(nodes), key=lambda place: natural_order(listed.ids[place]))
    pairs = np.sort(np.argsort(order)[listed.pairs], axis=1)
    joining = pairs[pairs[:, 0] != pairs[:, 1]]
    edges = np.column_stack(np.divmod(np.unique(_codes(joining)), MOST_NODES))
    if not len(edges):
        raise InputError(f"{source} has no edge between two nodes. Add some.")
    if len(edges) > MOST_EDGES:
        raise InputError(f"{source} has {len(edges):,} edges, past the limit of {MOST_EDGES:,}.")
    names = tuple(listed.names[place] for place in order)
    numbered = names == tuple(map(str, range(nodes)))
    counts = {
        "Edges from a node to itself, which are dropped": len(pairs) - len(joining),
        "Edges that repeat or reverse another, which count once": len(joining) - len(edges),
        "Nodes without an edge, which stay alone": nodes - len(np.unique(edges)),
    }
    notes = listed.notes + [f"{what}: {count:,}." for what, count in counts.items() if count]
    if not numbered:
        notes.append(f"Its {nodes:,} nodes are numbered from 0, in this order: {_few(names)}.")
    return Graph(nodes, edges, None if numbered else names, tuple(f"{source}: {n}" for n in notes))


def _codes(edges: np.ndarray) -> np.ndarray:
    return edges[:, 0] * MOST_NODES + edges[:, 1]


def natural_order(name: str) -> tuple[list[Any], str]:
    """A key by which n2 comes before n10."""
    parts: list[Any] = re.split(r"([0-9]{1,100})", name)
    parts[1::2] = map(int, parts[1::2])
    return parts, name


def _few(names: Sequence[str]) -> str:
    shown = names if len(names) <= 5 else [*names[:3], "…", names[-1]]
    return ", ".join(name[:30] if name.isprintable() else repr(name[:30]) for name in shown)
