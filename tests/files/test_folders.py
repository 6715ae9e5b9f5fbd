"""Every command walks a folder in one way, and passes over no model in silence."""

import os
import shutil

import pytest

import opsel as library
from support import DATA, opsel
from support.programs import as_c_array
from support.selections import ADD, ADD_MUL, refusal

POINTER = (DATA / "cases/lfs_header/model_pte.h").read_text()


@pytest.fixture
def folder(here):
    (here / "all/sub").mkdir(parents=True)
    shutil.copy(ADD, "all")
    return here / "all"


@pytest.mark.parametrize(
    "args",
    [
        ["inspect", "all"],
        ["size", "all"],
        ["check", ADD, "--against", "all"],
        ["generate", ADD, "--kernel-sources", "all", "-o", "out"],
    ],
)
def test_an_unreadable_folder_is_an_error(args, folder, monkeypatch):
    # Permissions do not stop root, which CI may be.
    def scandir(path, real=os.scandir):
        if str(path).endswith("sub"):
            raise PermissionError(13, "Permission denied", path)
        return real(path)

    (folder / "op.cpp").write_text("void op() {}")
    monkeypatch.setattr(os, "scandir", scandir)
    assert "sub: cannot read the folder: Permission denied" in refusal(*args)


def test_size_and_generate_see_the_same_models(folder):
    for name in ("big.bin", ".hidden.pte", "sub/no_suffix", ".git/old.pte", "sub/._add.pte"):
        (folder / name).parent.mkdir(exist_ok=True)
        shutil.copy(ADD_MUL, folder / name)
    (folder / "model.h").write_text(as_c_array(ADD.read_bytes()))
    names = [".hidden.pte", "add.pte", "big.bin", "model.h", "sub/no_suffix"]
    expected = tuple(str(folder / name) for name in names)
    assert library.load("all").files == tuple(library.size("all").files) == expected


@pytest.mark.parametrize("command", ["inspect", "size"])
@pytest.mark.parametrize("name", ["model_pte.h", "model.bin", "model", "net.data"])
def test_an_lfs_pointer_may_stand_for_a_model(command, name, folder):
    (folder / "logo.png").write_text(POINTER)
    assert opsel(command, "all").status == 0
    (folder / name).write_text(POINTER)
    assert f"{name}: this is a Git LFS pointer" in refusal(command, "all")


@pytest.mark.parametrize("name", ["data models", "a model", "x.pte"])
def test_the_name_of_a_folder_changes_nothing(name, here):
    shutil.copytree(DATA / "cases/data models", name)
    assert opsel("inspect", name, "--format=list")[:2] == (0, "aten::add.out\n")


@pytest.mark.parametrize(
    "text",
    [
        as_c_array(ADD_MUL.read_bytes())[:900],
        as_c_array(ADD_MUL.read_bytes()) + "/* ",
        '#include "tables.def"\n.incbin "../add_mul.pte"\n',
    ],
    ids=["cut array", "cut comment", "after a missing include"],
)
def test_a_model_in_a_source_with_a_fault_is_not_passed_over(text, folder):
    shutil.copy(ADD_MUL, ".")
    (folder / "model.c").write_text(text)
    assert "model.c" in refusal("inspect", "all")
