"""`opsel embed`: its names, its refusals, and what it leaves in its folder."""

import os
import shutil

import pytest

import opsel as library
from opsel.pte.reader import read_model
from opsel.pte.state import has_state, shares_state
from support import DATA, MODELS, opsel
from support.embedding import compile_c

CASES, OWN = DATA / "cases", DATA / "embedding"
ADD, STREAM = MODELS / "add.pte", CASES / "stream.pte"


def with_method(name, path, model=ADD, old=b"forward"):
    """Save a model whose method has another name, of at most as many bytes."""
    spelled = len(name).to_bytes(4, "little") + name.ljust(len(old), b"\0")
    path.write_bytes(model.read_bytes().replace(len(old).to_bytes(4, "little") + old, spelled))
    return path


def refusal(*arguments):
    result = opsel("embed", *arguments, "-o", "out")
    assert result.status == 2 and not os.path.exists("out")
    return result.stderr


def test_it_writes_what_generate_does_and_a_header_and_a_source_for_each_model(here):
    arguments = ("--kernels=portable", "--prune-prims")
    assert opsel("generate", ADD, STREAM, "relu.out", *arguments, "-o", "ops").status == 0
    assert (
        opsel("embed", ADD, f"vad={STREAM}", "--select=relu.out", *arguments, "-o", "out").status
        == 0
    )
    added = {"add.h", "add.cpp", "vad.h", "vad.cpp", "opsel_loader.h"}
    assert set(os.listdir("out")) == set(os.listdir("ops")) | added
    for name in ("selected_op_variants.h", "selected_prim_ops.h"):
        assert (here / "out" / name).read_text() == (here / "ops" / name).read_text()


def test_the_header_gives_each_tensors_dtype_shape_and_dim_order():
    header = library.embed(f"m={CASES}/channels_last_input.pte", directory="out").files["m.h"]
    assert "Input 0: float32, shape [1, 2, 4, 4], dim order [0, 2, 3, 1]." in header
    assert "#define M_FORWARD_INPUT_0_SHAPE {1, 2, 4, 4}" in header and "executorch/" not in header


def test_odd_names_give_valid_c(here):
    files = {"2d-pose.v1": "model_2d_pose_v1", "it's $é #1;": "it_s_1", "a=b": "a_b", "int": "int"}
    methods = {b"*/ ??/": "method_0", b'a"\\\n\x1bb': "a_b", b"\xff%s": "xff_s", b"while": "while"}
    for stem, method in zip(files, methods, strict=True):
        with_method(method, here / f"{stem}.pte")
    assert opsel("embed", *(f"{stem}.pte" for stem in files), "-o", "out").status == 0
    pairs = zip(files.values(), methods.values(), strict=True)
    calls = " + ".join(f"{name}_{method}()" for name, method in pairs)
    (here / "main.c").write_text(
        "".join(f'#include "{name}.h"\n' for name in files.values())
        + f"int main(void) {{ return {calls}; }}\n"
    )
    compile_c(here / "main.c", here / "out")


@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ("模型.pte", "no letter that C allows"),
        ("features.pte", "hides the usual features.h"),
        ("Math=add.pte", "hides the usual math.h"),
        ("selected_prim_ops.pte", "hides the usual"),
        ("sem.pte", "another library's functions"),
        ("opsel_memory.pte", "another library's functions"),
        ("my-net=add.pte", "must be at most 100 letters"),
        ("_x=add.pte", "a letter first"),
    ],
)
def test_a_name_that_c_cannot_have_is_refused(argument, cause, here):
    shutil.copy(ADD, argument.rpartition("=")[2])
    assert cause in refusal(argument) and "kws=model.pte" in refusal(argument)


def test_nothing_collides_in_silence(here):
    os.mkdir("v2"), shutil.copy(STREAM, "v2/add.pte"), shutil.copy(ADD, "a-b.pte")
    assert "both be add.h" in refusal(ADD, "v2/add.pte")
    assert "both be A_B.h" in refusal("a-b.pte", f"A_B={STREAM}")
    assert "both be m_init " in refusal(f"m={with_method(b'init', here / '1.pte')}")
    other = with_method(b"b_init", here / "2.pte")
    assert "both be a_b_init " in refusal("a-b.pte", f"a={other}")
    twins = with_method(b"ADD", here / "3.pte", OWN / "own_state.pte", b"again")
    assert "both be m_" in refusal(f"m={twins}")
    assert "C++ reserve" in refusal(f"static={with_method(b'assert', here / '4.pte')}")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([ADD, STREAM, "--shared-arena"], "stream.pte: this model keeps state"),
        ([ADD, "--model-section", 'a")));'], "not a section's name"),
        ([ADD, "--headroom", "lots"], "not a size"),
        ([ADD, "--weights", CASES / "external.ptd"], "no model takes these weights"),
        (["alone.pte"], "--weights alone=FILE"),
        (["alone.pte", "--weights", ADD], "not a weights file"),
        (["alone.pte", "--weights", CASES / "external.ptd"], "holds its weight"),
        ([CASES / "table.txt"], "table.txt"),
        (["list.txt"], "holds no model"),
    ],
)
def test_what_cannot_work_is_refused(arguments, cause, here):
    shutil.copy(CASES / "training.pte", "alone.pte")
    (here / "list.txt").write_text("aten::add.out\n")
    assert cause in refusal(*arguments)


def test_exactly_the_models_with_a_mutable_buffer_have_state(tmp_path):
    shutil.unpack_archive(DATA / "run-programs.zip", tmp_path)
    paths = [*tmp_path.glob("*.pte"), *MODELS.glob("*.pte"), *OWN.glob("*.pte"), STREAM]
    models = {path.stem: read_model(path.read_bytes(), "") for path in paths}
    stateful = sorted(name for name, model in models.items() if has_state(model))
    kinds = ("kv_put", "kv_ring", "train_", "index_put_2d", "index_put_rank0", "stream")
    del models["u16_state"]  # It writes its buffer, and never reads it.
    assert stateful == sorted(name for name in models if name.startswith(kinds) or "_state" in name)
    assert [name for name, model in models.items() if shares_state(model)] == ["shared_state"]


@pytest.mark.parametrize("padding", [0, 1 << 20])
def test_the_source_changes_with_the_weights_alone_and_selects_its_model(padding, here):
    def embedded(model):
        (here / "m.pte").write_bytes(model.read_bytes() + bytes(padding))
        assert opsel("embed", "m.pte", "-o", "out").status == 0
        return {path.name: path.read_bytes() for path in (here / "out").iterdir() if path.is_file()}

    old, new = embedded(STREAM), embedded(CASES / "stream_retrained.pte")
    assert len(old) == len(new)
    assert [name for name in old.keys() & new.keys() if old[name] != new[name]] == ["m.cpp"]
    listed = (opsel("inspect", path, "--format=list").stdout for path in ("out/m.cpp", STREAM))
    assert next(listed) == next(listed) != ""


def test_no_incbin_gives_a_source_that_stands_alone(here):
    (here / "m.pte").write_bytes(ADD.read_bytes() + bytes(1 << 20))
    build = library.embed("m.pte", directory="out", no_incbin=True)
    assert not build.blobs and ".incbin" not in build.files["m.cpp"]


def test_a_model_that_is_no_longer_named_goes_and_the_users_files_stay(here):
    assert opsel("embed", ADD, STREAM, "-o", "out").status == 0
    (here / "out/main.cpp").write_text("int main() {}\n")
    (here / "out/mine.h").write_text("// mine\n")
    assert opsel("embed", ADD, "-o", "out").status == 0
    assert not list(here.glob("out/stream.*")) and (here / "out/main.cpp").exists()
    result = opsel("embed", f"mine={ADD}", "-o", "out")
    assert result.status == 2 and (here / "out/mine.h").read_text() == "// mine\n"
    assert (here / "out/add.cpp").exists()
