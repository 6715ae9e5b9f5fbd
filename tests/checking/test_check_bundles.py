"""`check --against` a folder, an app or a zip archive."""

import shutil
import tarfile
import zipfile
from pathlib import Path

import pytest

from opsel.binary import containers
from support import opsel
from support.binaries import ANDROID, CORTEX_M, HOST, converted, link, registration, zipped
from support.checks import ALL_DTYPES, checked, gaps, record, stock_gaps
from support.selections import ADD, ADD_INT, ADD_MUL, refusal

pytestmark = pytest.mark.usefixtures("here")

NO_MUL = ["operator aten::mul.out"]


def unclear(*args):
    """Return why `check` stops without judging any build."""
    report = checked(*args, ALL_DTYPES)
    (doubt,) = report["undecided"]
    assert doubt["kind"] == "build" and not report["gaps"]
    return doubt["problem"]


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    """A library for each ABI. Only the one for 32-bit Arm lacks `mul`."""
    folder = tmp_path_factory.mktemp("libraries")
    both, add = registration("aten::add.out", "aten::mul.out"), registration("aten::add.out")
    return {
        abi: link(folder / abi, add if abi == "armeabi-v7a" else both, compiler, "-shared")
        for abi, compiler in ANDROID.items()
    }


@pytest.mark.parametrize(
    ("name", "top"), [("a.apk", "lib"), ("a.aar", "jni"), ("a.aab", "base/lib")]
)
def test_each_abi_of_an_app_is_judged(name, top, libraries):
    members = {f"{top}/{abi}/libexecutorch.so": path for abi, path in libraries.items()}
    zipped(name, {**members, "assets/model.pte": ADD_MUL, "classes.dex": b"dex\n035\0"})
    with zipfile.ZipFile(name) as archive:
        archive.extractall("unpacked")
    zipped("outer.zip", {f"out/{name}": zipped(name, members)})
    for build in (name, "unpacked", "outer.zip"):
        assert stock_gaps(ADD_MUL, "--against", build) == ["operator aten::mul.out armeabi-v7a"]
        assert sorted(checked(ADD, "--against", build)["builds"]) == sorted(ANDROID)
    assert "\n  in armeabi-v7a\n" in opsel("check", ADD_MUL, "--against", name).stdout


def test_an_abi_that_has_no_runtime_at_all_fails(libraries):
    other = link("libother.so", "", ANDROID["x86"], "-shared")
    members = {"lib/arm64-v8a/libexecutorch.so": libraries["arm64-v8a"], "lib/x86/libz.so": other}
    assert stock_gaps(ADD, "--against", zipped("a.apk", members)) == ["operator aten::add.out x86"]


def test_an_app_that_holds_only_the_model_is_no_build():
    zipped("a.apk", {"assets/model.pte": ADD})
    assert "no compiled code" in refusal("check", ADD, "--against=a.apk")


def test_the_libraries_of_a_folder_add_up():
    link("lib/libadd.so.1", registration("aten::add.out"), HOST, "-shared")
    link("lib/libmul.so", registration("aten::mul.out"), HOST, "-shared")
    report = checked(ADD_MUL, "--against=lib", ALL_DTYPES)
    assert report["ok"] and not report["warnings"]


def test_a_library_under_several_names_counts_once(here):
    link("lib/libops.so.1.0", registration("aten::add.out"), HOST, "-shared")
    (here / "lib/libops.so").symlink_to("libops.so.1.0")
    shutil.copy("lib/libops.so.1.0", "lib/libops.so.1")
    report = checked(ADD, "--against=lib", ALL_DTYPES)
    assert report["ok"] and not report["warnings"]


def test_two_versions_of_a_library_do_not_add_up():
    link("lib/libops.so.1", registration("aten::add.out"), HOST, "-shared")
    link("lib/libops.so.2", registration("aten::mul.out"), HOST, "-shared")
    assert "lib/libops.so.1, lib/libops.so.2" in unclear(ADD_MUL, "--against=lib")


def test_two_programs_in_a_folder_do_not_add_up():
    link("bin/one", registration("aten::add.out"), HOST)
    link("bin/two", registration("aten::mul.out"), HOST)
    assert "more than one build: bin/one, bin/two" in unclear(ADD, "--against=bin")
    both = ("--against=bin/one", "--against=bin/two")
    assert stock_gaps(ADD, *both) == ["operator aten::add.out bin/two"]


def test_an_elf_file_and_its_images_are_one_build():
    link("out/fw.elf", registration("aten::add.out") + record(ADD), CORTEX_M)
    converted("out/fw.elf", "out/fw.hex", "ihex")
    converted("out/fw.elf", "out/fw.bin", "binary")
    assert gaps(ADD, "--against=out") == []
    link("other", registration("aten::add.out") + record(ADD_INT), CORTEX_M)
    converted("other", "out/fw.hex", "ihex")
    assert "out/fw.hex" in unclear(ADD, "--against=out")


def test_two_apps_do_not_add_up_and_the_splits_of_one_do(here):
    (here / "apps").mkdir()
    for name in ("add", "mul"):
        shared = link(name, registration(f"aten::{name}.out"), ANDROID["x86"], "-shared")
        zipped(f"apps/{name}.apk", {f"lib/x86/lib{name}.so": shared})
    assert "add.apk" in unclear(ADD_MUL, "--against=apps")
    zipped("app.apks", {path.name: path for path in (here / "apps").iterdir()})
    assert stock_gaps(ADD_MUL, "--against=app.apks") == []


def test_a_program_has_only_the_libraries_that_it_loads():
    link("app/libadd.so", registration("aten::add.out"), HOST, "-shared")
    link("app/main", "", HOST, "-Wl,--no-as-needed", "-Lapp", "-ladd")
    assert stock_gaps(ADD_MUL, "--against=app") == NO_MUL
    link("app/libmul.so", registration("aten::mul.out"), HOST, "-shared")
    assert "app/main + app/libadd.so, app/libmul.so" in unclear(ADD_MUL, "--against=app")


@pytest.mark.parametrize("build", ["selection", "program", "image"])
def test_the_models_in_a_release_folder_are_not_the_build(build, here):
    (here / "release/models").mkdir(parents=True)
    shutil.copy(ADD_MUL, "release/models")
    if build == "selection":
        opsel("generate", ADD, "-o", "release/ops")
    elif build == "program":
        link("release/app", registration("aten::add.out"), HOST)
    else:
        converted(link("app", registration("aten::add.out"), CORTEX_M), "release/fw.bin", "binary")
    assert stock_gaps("release/models/add_mul.pte", "--against=release") == NO_MUL
    assert stock_gaps(ADD, "--against=release") == []


def test_a_folders_selection_gives_the_dtypes_of_its_program():
    opsel("generate", ADD, "--kernels=portable", "-o", "release")
    link("release/app", registration("aten::add.out"), HOST)
    assert stock_gaps(ADD_INT, "--against=release") == ["dtype aten::add.out Int"]
    report = checked(ADD, "--against=release")
    assert report["dtypes_checked"] and not report["warnings"]


def test_no_selection_is_picked_among_several():
    for board, model in (("one", ADD), ("two", ADD_INT)):
        opsel("generate", model, "-o", f"release/{board}/ops")
        link(f"release/{board}/app", registration("aten::add.out"), HOST)
    assert gaps(ADD, "--against=release") == [
        "? dtype aten::add.out release/one/app release/two/app"
    ]


def test_a_program_whose_registrations_were_all_dropped_is_not_left_out():
    link("bin/good", registration("aten::add.out"), HOST)
    link("bin/empty", "", HOST)
    assert "bin/empty" in unclear(ADD, "--against=bin")


def test_a_tokenizer_is_no_firmware_and_an_unreadable_image_is_no_ok(here):
    (here / "models").mkdir()
    shutil.copy(ADD_MUL, "models")
    (here / "models/tokenizer.bin").write_bytes(bytes(range(256)))
    assert "models/tokenizer.bin may be one" in unclear(ADD, "--against=models")
    opsel("generate", ADD, "-o", "models/ops")
    report = checked(ADD, "--against=models")
    assert report["ok"] and "models/tokenizer.bin" in report["notes"][0]


def test_a_tar_archive_is_not_searched_as_one_image(libraries):
    with tarfile.open("all.tar", "w") as archive:
        archive.add(libraries["x86_64"].parent, "lib")
    assert "tar archive" in refusal("check", ADD_MUL, "--against=all.tar")


def test_a_model_is_no_evidence_for_itself(here):
    (here / "models").mkdir()
    shutil.copy(ADD, "models/copy.pte")
    assert "add.pte is checked against itself" in unclear(ADD, "--against=models")
    result = opsel("check", ADD, "--against", ADD)
    assert result.status == 0 and "add.pte is checked against itself" in result.stderr
    assert not checked(ADD, "--against", ADD_MUL)["warnings"]


def test_a_broken_library_in_a_folder_is_not_passed_over(libraries, here):
    (here / "lib").mkdir()
    shutil.copy(libraries["x86_64"], "lib/libgood.so")
    for content, cause in ((b"", "empty"), (libraries["x86_64"].read_bytes()[:900], "cut short")):
        (here / "lib/libbad.so").write_bytes(content)
        message = refusal("check", ADD, "--against=lib")
        assert "libbad.so" in message and cause in message


def test_an_archive_that_unpacks_hugely_is_refused_before_it_is_unpacked(monkeypatch):
    zipped("a.apk", {"lib/x86/liba.so": bytes(containers.ANY_RATIO_BYTES + 1)})
    monkeypatch.setattr(zipfile.ZipExtFile, "read", None)
    assert "over the limit of 64 MiB" in refusal("check", ADD, "--against=a.apk")


def test_archives_nest_only_so_deep(libraries):
    zipped("1.zip", {"libops.so": libraries["x86_64"]})
    for depth in (2, 3, 4):
        zipped(f"{depth}.zip", {"inner.zip": Path(f"{depth - 1}.zip")})
    assert stock_gaps(ADD, "--against=3.zip") == []
    assert "limit of 3 levels" in refusal("check", ADD, "--against=4.zip")
