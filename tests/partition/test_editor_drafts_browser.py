"""Unsaved edits outlive their page, and restoring them loses nobody's work."""

import base64

from support.partition_editor import (
    PART,
    answer,
    click,
    click_and_settle,
    edited,
    labels,
    load,
    press,
    question,
    saved,
)
from support.partition_models import part_text

MINE = part_text("RELU=npu")
THEIRS = part_text("SPLIT=npu")


def reload(page):
    page.once("dialog", lambda leaving: leaving.accept())
    load(page, page.url)


def review(page):
    click(page, "Review and restore")
    return question(page, "Restore the unsaved edits?")


def changes(dialog):
    return dialog.locator(".listing :is(.added, .removed)").all_inner_texts()


def test_a_restart_and_a_rule_that_was_added_meanwhile(open_editor, conv_model):
    old = edited(open_editor, conv_model, command=True)
    old.server.kill()
    old.server.wait()
    page = open_editor(conv_model, THEIRS, command=True)
    click(old, "Save")
    assert "started again" in question(old, "The file was not saved").inner_text()

    review(page)
    click(page, "Restore them")
    assert changes(question(page, "The file changed on disk")) == ["-SPLIT=npu", "+RELU=npu"]
    answer(page, "Cancel")
    assert (labels(page)[1], PART.read_text()) == ("npu", THEIRS)

    # The restored edits keep their origin through another edit and another reload.
    page.click("#node-4")
    press(page, "2")
    reload(page)
    review(page)
    click(page, "Restore them")
    question(page, "The file changed on disk")
    answer(page, "Cancel")
    click(page, "Save")
    question(page, "The file changed on disk")
    answer(page, "Overwrite it")
    assert PART.read_text() == part_text("RELU=npu", "CUSTOM=npu")
    assert page.evaluate("localStorage.length") == 0


def test_a_draft_is_compared_with_the_page_that_it_replaces(open_editor, conv_model):
    page = edited(open_editor, conv_model)
    reload(page)
    page.click("#node-3")
    press(page, "2")
    dialog = review(page)
    assert changes(dialog) == ["-SPLIT=npu", "+RELU=npu"]
    assert "1 SPLIT, npu → cpu: split" in dialog.inner_text()
    answer(page, "Restore them")
    assert page.is_hidden("#draft-banner")
    assert saved(page) == MINE

    reload(page)
    assert changes(review(page)) == ["-RELU=npu", "+SPLIT=npu"]
    answer(page, "Discard them")
    assert page.is_hidden("#draft-banner")
    assert (labels(page)[3], page.evaluate("localStorage.length")) == ("cpu", 0)


def test_the_draft_of_an_open_tab_is_offered_only_once_that_closes(open_editor, conv_model):
    first = edited(open_editor, conv_model)
    second = first.context.new_page()
    load(second, first.url)
    second.click("#node-0")
    click_and_settle(second, "All of this opcode", "Assign to npu", "Undo")
    assert second.is_hidden("#draft-banner")
    first.close()
    assert changes(review(second)) == ["+RELU=npu"]


def test_edits_outlive_loading_the_other_version_and_a_reload(open_editor, conv_model):
    page = edited(open_editor, conv_model)
    PART.write_text(THEIRS)
    click(page, "Save")
    answer(page, "Load that version")
    reload(page)
    assert changes(review(page)) == ["-SPLIT=npu", "+RELU=npu"]


def test_a_draft_of_the_released_page_is_restored_with_a_question(open_editor, conv_model):
    """That page stored the bare document, which does not tell the version that it came from."""
    page = open_editor(conv_model, THEIRS)
    draft = [f"draft\n{PART.resolve()}\n1790000000000", base64.b64encode(MINE.encode()).decode()]
    page.evaluate("(draft) => localStorage.setItem(...draft)", draft)
    load(page, page.url)
    review(page)
    click(page, "Restore them")
    assert changes(question(page, "The file may have changed")) == ["-SPLIT=npu", "+RELU=npu"]
    answer(page, "Overwrite it")
    assert PART.read_text() == MINE
