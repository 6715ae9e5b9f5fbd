"""Regenerates src/opsel/pruning/data/xnnpack.json from ExecuTorch trees with XNNPACK's submodule.

    python tools/update_xnnpack.py TREE...

It follows the names in XNNPACK's source from each node type's `xnn_define_*` to the configurations.
Every branch of every `#if` counts, so the table holds for each architecture, and with KleidiAI.
A configuration's name then says which datatypes lead to it.

For a new XNNPACK, read each call of a configuration and check it against `DATATYPES_OF_WORD`. The
tool stops at a rewrite of the graph that `REWRITES` does not list.
"""

import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import product
from pathlib import Path

from opsel.executorch.xnnpack import DATATYPES
from opsel.files.resources import data_dir
from opsel.pruning.delegates.xnnpack_table import tree_hash, tree_sources

DATATYPES_OF_WORD = {
    **dict.fromkeys(("f32", "pf32"), ("fp32",)),
    **dict.fromkeys(("f16", "pf16"), ("fp16",)),
    **dict.fromkeys(("qs8", "s8", "pqs8"), ("qint8",)),
    **dict.fromkeys(("qu8", "u8"), ("quint8",)),
    **dict.fromkeys(("qd8", "qdu8", "qp8", "qdint8", "qduint8"), ("qdint8",)),
    "bf16": ("bf16",),
    "qc8w": ("qcint8", "qint8"),
    "qc4w": ("qcint4",),
    "qb4w": ("qbint4",),
    "qc2w": (),  # A blob cannot state 2-bit weights.
}
"""What a node must have, one of each tuple, to ask for a configuration with that word."""

_MATRIX = ("FullyConnected", "BatchMatrixMultiply", "Conv2d", "ConvTranspose2d")
REWRITES = {
    "optimize_common_subgraphs_mul_to_sqr": ("Multiply",),
    "optimize_common_subgraphs_min_max_to_clamp": ("Minimum", "Maximum"),
    "optimize_common_subgraphs_reduce_sum_to_square": ("GlobalAvgPooling2d",),
    "optimize_common_subgraphs_merge_reshapes": ("StaticReshape",),
    # It makes a copy, whose configuration always stays.
    "optimize_common_subgraphs_spurious_clamps": (),
    # These replace a node by one of its own type, or rewrite nodes that no blob can hold.
    "optimize_common_subgraphs_gemm_rhs_transpose": (),
    "optimize_common_subgraphs_scaled_sum_to_mean": (),
    "optimize_common_subgraphs_broadcast": (),
    # It makes a table lookup of unary and binary nodes, which reach `x8_lut` anyway.
    "replace_node_with_lut": (),
    "xnn_subgraph_optimize_packed_lhs": _MATRIX,
    "convert_gemm_to_qduint8": _MATRIX,
    "xnn_subgraph_rewrite_for_row_sum": ("FullyConnected",),
    # These run only with flags that ExecuTorch does not pass.
    "xnn_subgraph_rewrite_for_fp16": (),
    "xnn_insert_pack_lh_node": (),
}
"""The functions with which XNNPACK changes a graph, and the node types that each acts on."""

_UNUSED_FLAGS = re.compile(r"XNN_FLAG_(HINT_|FORCE_FP16|NO_INLINED_LHS)")
# xnn_init_f32_gemm_config
_CONFIG = re.compile(r"xnn_init_(?!hardware_)(\w+)_config")
# xnn_define_unary(subgraph, xnn_unary_clamp, &params, ...
_OPERATION_PASSED = re.compile(r"[(,]\s*(xnn_(?:unary|binary)_[a-z_]+)\s*[,)]")
# case xnn_unary_abs: return xnn_init_f32_abs_config();
_CASE = re.compile(
    r"case (xnn_(?:un|bin)ary_\w+):.*?_config\(.*?(?=case xnn_(?:un|bin)ary_|default:)", re.DOTALL
)
# if (op_type == xnn_unary_convert) { ... } return NULL;
_IF_CONVERT = re.compile(r"== (xnn_unary_convert)\) \{.*?return NULL;", re.DOTALL)
# /* a comment */, // a comment, "a string" or 'c'
_NOT_CODE = re.compile(r"""/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""", re.DOTALL)
# #define NAME(x) body
_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(?:define[ \t]+(\w+))?.*", re.MULTILINE)
# extern "C" {, or namespace delegate {
_SCOPE = re.compile(r"\b(extern|namespace)[\s\w]*$")


class Code:
    """The functions, macros and initialized variables of a tree. Those of one name are merged."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self.bodies: dict[str, str] = defaultdict(str)
        self._statics: dict[str, set[str]] = {}
        for path in paths:
            found = list(_definitions(path))
            own = {name for name, _, static in found if static and path.suffix != ".h"}
            for name, body, _ in found:
                # `static` names are renamed, since many files have a `create_op` of their own.
                words = re.split(r"(\w+)", f"{name} {body}")
                words = [f"{word}__{len(self._statics)}" if word in own else word for word in words]
                self.bodies[words[1]] += "".join(words[2:])
            self._statics[str(path)] = own

    def reach(self, roots: Iterable[str], stops: Iterable[str] = ()) -> set[str]:
        """Return the definitions that `roots` lead to, without going past one of `stops`."""
        stops, seen, todo = set(stops), set[str](), list(roots)
        while todo:
            if (name := todo.pop()) in seen or name not in self.bodies:
                continue
            seen.add(name)
            if _plain(name) not in stops and not _CONFIG.fullmatch(name):
                todo += re.findall(r"\w+", self.bodies[name])
        return seen

    def named(self, plain_name: str) -> list[str]:
        return [name for name in self.bodies if _plain(name) == plain_name]


def _plain(name: str) -> str:
    return re.sub(r"__\d+$", "", name)


def _definitions(path: Path) -> Iterator[tuple[str, str, bool]]:
    """Yield the name and the body of each definition, and whether it is `static`."""
    text = _NOT_CODE.sub(" ", path.read_text(encoding="utf-8").replace("\\\n", " "))
    yield from ((found[1], found[0], False) for found in _DIRECTIVE.finditer(text) if found[1])
    text = _DIRECTIVE.sub("", text)
    depth = start = opened = 0
    for mark in re.finditer("[{};]", text):
        if depth == 0 and (mark[0] != "{" or _SCOPE.search(text[start : mark.start()])):
            start = mark.end()
        elif mark[0] == "{":
            depth, opened = depth + 1, opened if depth else mark.start()
        elif mark[0] == "}" and (depth := depth - 1) == 0:
            head = text[start:opened]
            # static int name(int x), or struct variant name[2] =
            if name := re.search(r"(\w+)\s*(?:\([^()]*\)[\s\w]*|(?:\[\w*\])*\s*=\s*)$", head):
                yield name[1], text[opened : mark.end()], "static" in head.split()
            elif (
                _CONFIG.search(text[opened : mark.end()])
                or "xnn_define_" in text[opened : mark.end()]
            ):
                sys.exit(f"{path}: cannot name the definition {head.strip()[-80:]!r}")
            start = mark.end()
    if depth:
        sys.exit(f"{path}: the braces do not balance")


def node_roots(compiler: str) -> dict[str, str]:
    """Return the code with which XNNCompiler.cpp defines each node type."""
    compiler = _NOT_CODE.sub(" ", compiler)
    roots = {}
    for node in re.findall(r"^ +_DEFINE\((\w+)\)", compiler, re.MULTILINE):
        # _DEFINE_UNARY_NODE_NO_PARAMS(Sigmoid, xnn_unary_sigmoid)
        if macro := re.search(rf"^(_DEFINE_(?:UN|BIN)ARY\w+)\(\s*{node}\b[^)]*\)", compiler, re.M):
            roots[node] = macro[0]
        else:
            roots[node] = f"define{node}Node"
    return roots


def configs_of(node: str, root: str, code: Code) -> set[str]:
    """Return the configurations that the node type can ask for, with any datatypes."""
    rewrites = [name for name, nodes in REWRITES.items() if node in nodes]
    starts = re.findall(r"\w+", root)
    starts += [found for name in rewrites for found in code.named(name)]
    # Only the sparse rewrite makes an NCHW node, and only Convert becomes a convert node.
    stops = {name for name in code.bodies if re.match(r"xnn_\w+_nchw", name)}
    stops |= {*REWRITES, "" if node == "Convert" else "xnn_init_convert_node"} - {*rewrites}
    reached = code.reach(starts, stops)
    entered = (code.bodies[name] for name in reached if _plain(name) not in stops)
    text = root + "".join(entered)
    operations = set(_OPERATION_PASSED.findall(text))
    if not operations and reached & {"xnn_define_unary", "xnn_define_binary"}:
        sys.exit(f"{node}: cannot find its operation")
    configs = {found[1] for name in reached if (found := _CONFIG.fullmatch(name))}
    # A configuration that only the switch on another operation names is not asked for.
    for operation, case in _elementwise_cases(code):
        if operation not in operations:
            text = text.replace(case, "")
    return configs & set(_CONFIG.findall(text))


def _elementwise_cases(code: Code) -> Iterator[tuple[str, str]]:
    """Yield each operation with a part of the source that runs only for it."""
    for name in (*code.named("get_config"), *code.named("init_config")):
        for pattern in (_CASE, _IF_CONVERT):
            yield from ((found[1], found[0]) for found in pattern.finditer(code.bodies[name]))


def conditions(node: str, config: str, others: set[str]) -> set[frozenset[str]]:
    """Return the sets of datatypes, any one of which lets `node` ask for `config` of `others`."""
    if config.endswith("_reference"):
        # The fallback for an operation without a microkernel. But for Hexagon, every processor has
        # one for each `f32_` and binary `qs8_` configuration. Convert has none from fp32 to fp32.
        served = {"fp32"}
        if config == "binary_reference" and any(name.startswith("qs8_v") for name in others):
            served.add("qint8")
        unserved = {frozenset({datatype}) for datatype in DATATYPES if datatype not in served}
        return {frozenset()} if node == "Convert" else unserved
    if node == "GlobalAvgPooling2d" and config == "f32_to_f16_cvt":
        return {frozenset({"fp16"})}  # It sums in fp32.
    choices = [DATATYPES_OF_WORD[word] for word in config.split("_") if word in DATATYPES_OF_WORD]
    if node == "Convert":  # It quantizes at run time with the kernels of both integer types.
        choices = [(*one, "qdint8") if one in (("qint8",), ("quint8",)) else one for one in choices]
    return set(map(frozenset, product(*choices)))


def check_rewrites(code: Code, backend: str) -> None:
    """Stop if the runtime itself reaches a node or a configuration, other than by `REWRITES`."""
    if _UNUSED_FLAGS.search(backend):
        sys.exit("the backend passes a flag that turns on further rewrites")
    calls = set(re.findall(r"xnn_(?!define_)\w+(?=\()", backend))
    for name in code.reach(calls, REWRITES):
        if _CONFIG.fullmatch(name) or re.fullmatch(r"xnn_define_(?!\w*tensor_value)\w+", name):
            sys.exit(f"the runtime reaches {name} by a rewrite that is not listed")
    for rewrite in REWRITES:
        for name in code.named(rewrite):
            for word in re.findall(r"\w+", code.bodies[name]):
                if _plain(word).startswith("optimize_") and _plain(word) not in REWRITES:
                    sys.exit(f"{rewrite} calls {word}, which is not listed")


def table_of(root: str) -> dict[str, object]:
    paths = tree_sources(root)
    code = Code(path for path in paths if path.suffix != ".cpp" or path.stem == "XNNCompiler")
    backend = {path.stem: path.read_text("utf-8") for path in paths if path.suffix == ".cpp"}
    check_rewrites(code, "".join(backend.values()))
    # Those of pack-lh.cc are small, and stay. They ask for others.
    optional = {
        name
        for path in paths
        if path.parent.name in ("configs", "reference")
        for function, _, _ in _definitions(path)
        for name in _CONFIG.findall(function)
    } - {"xx_copy"}
    nodes = {}
    for node, start in sorted(node_roots(backend["XNNCompiler"]).items()):
        entries: dict[str, set[frozenset[str]]] = defaultdict(set)
        configs = configs_of(node, start, code)
        for config in configs:
            called = code.reach(re.findall(r"\w+", code.bodies[f"xnn_init_{config}_config"]))
            for asked in optional & {config, *_CONFIG.findall(" ".join(called))}:
                entries[asked] |= conditions(node, config, configs)
        nodes[node] = {name: _spelled(sets) for name, sets in sorted(entries.items()) if sets}
    return {"configs": sorted(optional), "nodes": nodes}


def _spelled(sets: set[frozenset[str]]) -> list[str]:
    return sorted(" ".join(sorted(one)) for one in sets if not any(other < one for other in sets))


def tables_text(roots: Iterable[str]) -> str:
    """Return the JSON, with one line for each node type. Trees with equal tables share one."""
    trees_of: dict[str, dict[str, str]] = defaultdict(dict)
    for root in roots:
        release = Path(root, "version.txt").read_text("utf-8").strip().removesuffix("a0")
        trees_of[json.dumps(table_of(root))][release] = tree_hash(root)
    tables = [{"trees": trees, **json.loads(table)} for table, trees in trees_of.items()]
    return re.sub(r'( "(?:[A-Z]\w+|configs|nodes)": )', r"\n\1", json.dumps(tables)) + "\n"


if __name__ == "__main__":
    text = tables_text(sys.argv[1:] or sys.exit(__doc__))
    Path(data_dir("pruning"), "xnnpack.json").write_text(text, encoding="utf-8")
