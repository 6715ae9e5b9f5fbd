"""The answer comes first, nothing is said twice, and a mistake gets its true cause."""

from support import MODELS, opsel

ADD = MODELS / "add.pte"


def test_no_summary_of_a_command_is_cut():
    assert "..." not in opsel("--help").stdout.partition("Commands:")[2]


def test_a_note_is_given_once_in_each_run():
    for _ in range(2):
        assert opsel("diff", "relu", "relu").stderr == "opsel: note: relu means aten::relu.out\n"


def test_why_starts_with_the_overload_that_is_selected():
    assert opsel("why", "add", ADD).stdout.startswith("aten::add.out (portable): Float")


def test_a_build_folder_that_is_not_there_is_no_operator(here):
    (here / "releases").mkdir()
    result = opsel("check", ADD, "--against", "release")
    assert result.status == 2 and "release: no such file\n  Did you mean releases?" in result.stderr
    assert [opsel("check", ADD, "--against", name).status for name in ("add", "Y", "N")] == [
        0,
        0,
        1,
    ]
