import base64
import http.client
import json
import os
import signal
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from opsel.partition.editor.difference import MOST_LINES_SHOWN
from opsel.partition.editor.server import REQUEST_BYTES
from support import opsel, opsel_process
from support.partition_editor import editor_process, editor_thread
from support.partition_models import part_text

FIRST = part_text("RELU=npu").encode()
SECOND = part_text("SPLIT=npu").encode()


@pytest.fixture
def server(conv_model):
    Path("m.part").write_bytes(FIRST)
    with editor_thread(conv_model, "m.part") as running:
        yield running


def call(server, path, body=None, headers=None, token=None):
    connection = http.client.HTTPConnection(*server.server_address, timeout=20)
    content = json.dumps(body).encode() if isinstance(body, dict) else body
    headers = {"Content-Type": "application/json", **(headers or {})}
    target = f"/{server.token if token is None else token}/{path}"
    connection.request("GET" if body is None else "POST", target, content, headers)
    with connection.getresponse() as response:
        return response.status, response.read(), response.headers


def saving(server, data, **fields):
    stamp = json.loads(call(server, "stamp")[1])["stamp"]
    return {"document": base64.b64encode(data).decode(), "stamp": stamp, **fields}


def test_it_listens_on_loopback_and_lets_the_page_load_only_itself(server):
    assert server.socket.getsockname()[0] == "127.0.0.1"
    status, body, headers = call(server, "")
    assert status == 200
    assert body.startswith(b"<!doctype html>")
    assert headers["Content-Security-Policy"].startswith("default-src 'none'; script-src 'self';")


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ({"token": ""}, 403),
        ({"token": "wrong"}, 403),
        ({"headers": {"Host": "other.invalid"}}, 403),
        ({"headers": {"Origin": "http://other.invalid"}}, 403),
        ({"headers": {"Origin": "null"}}, 403),
        ({"headers": {"Content-Type": "text/plain"}}, 415),
        ({"headers": {"Content-Length": str(REQUEST_BYTES + 1)}}, 413),
        ({"headers": {"Content-Length": "-1"}}, 413),
    ],
)
def test_a_save_from_anywhere_else_is_refused(server, options, status):
    assert call(server, "save", saving(server, SECOND), **options)[0] == status
    assert Path("m.part").read_bytes() == FIRST
    assert call(server, "model", **options)[0] == (403 if status == 403 else 200)


@pytest.mark.parametrize("path", ["../server.py", "..%2fserver.py", "..\\server.py", "save"])
def test_only_the_page_s_files_are_served(server, path):
    assert call(server, path)[0] == 404


@pytest.mark.parametrize(
    "body",
    [b"{", b"[]", b"\xff", b"[" * 50_000, {}, {"document": 1}, {"document": "?"}],
    ids=range(7),
)
def test_a_malformed_request(server, body):
    assert call(server, "edit", body)[0] == 400


@pytest.mark.parametrize(
    "fields",
    [
        {"action": "other"},
        {"action": "setMode", "mode": "other"},
        {"action": "assign", "backend": "npu", "selected": [["RELU"]]},
        {"action": "assign", "backend": "npu", "selected": [[0, 5]]},
    ],
)
def test_a_malformed_edit(server, fields):
    assert call(server, "edit", saving(server, FIRST, **fields))[0] == 400


def test_only_the_named_file_is_written(server):
    assert call(server, "save", saving(server, SECOND, path="other.part"))[0] == 200
    assert sorted(os.listdir()) == ["m.part", "model.circle"]
    assert Path("m.part").read_bytes() == SECOND


def test_an_invalid_document_is_not_saved(server):
    assert call(server, "save", saving(server, b"[partition]\n"))[0] == 422
    assert Path("m.part").read_bytes() == FIRST


def test_a_change_on_disk_is_overwritten_only_when_asked(server):
    request = saving(server, SECOND)
    Path("m.part").write_bytes(b"theirs")
    assert call(server, "save", request)[0] == 409
    assert Path("m.part").read_bytes() == b"theirs"
    assert call(server, "save", saving(server, SECOND))[0] == 200
    assert Path("m.part").read_bytes() == SECOND


def test_each_route_answers_with_the_keys_that_the_page_reads(server):
    def answer(path, body=None):
        return json.loads(call(server, path, body)[1])

    revision = {"backends", "default", "mode", "partitionOf", "ruled", "partitions", "problems"}
    revision |= {"document", "text", "needsRepair"}
    assert set(answer("model")) >= {"format", "subgraphs", "name", "partName", "partPath"}
    assert set(answer("open")) >= {"revision", "stamp", "isNew"}
    removed = answer("edit", saving(server, FIRST, action="removeBackend", backend="npu"))
    assert removed["revision"]["text"] == part_text(backends="cpu")
    assert removed["sideEffects"] == [
        {"line": 7, "text": "RELU=npu", "remark": "in effect", "mend": False}
    ]
    stored = answer("save", saving(server, part_text("RELO=npu").encode()))
    assert set(answer("open")["revision"]) >= revision
    assert set(answer("open")["revision"]["problems"][0]) >= {
        "kind",
        "message",
        "line",
        "severity",
        "nodes",
    }
    assert stored["stamp"] == answer("stamp")["stamp"]


@pytest.mark.parametrize(
    ("on_disk", "last_line", "unloadable"),
    [
        (SECOND, "+RELU=npu", None),
        (FIRST.decode().encode("utf-16"), "… only line ends, the encoding", None),
        (b"", "+RELU=npu", "the file is empty"),
        (b"\0\xff\xfe", "+RELU=npu", "this is not a .part file"),
        (SECOND + b"#\n" * 500, f"… and {503 - MOST_LINES_SHOWN} more lines", None),
        (SECOND + b"#\n" * 50_000, f"… and {50_002 - MOST_LINES_SHOWN:,} more lines", None),
    ],
    ids=range(6),
)
def test_a_comparison_with_whatever_is_on_disk(server, on_disk, last_line, unloadable):
    Path("m.part").write_bytes(on_disk)
    compared = json.loads(call(server, "compare", saving(server, FIRST))[1])
    assert compared["difference"][-1].startswith(last_line)
    assert (compared["unloadable"] or "loads").startswith(unloadable or "loads")


@pytest.mark.parametrize(
    ("part", "message"),
    [
        ("bad.part", "bad.part: the file has no [partition] section"),
        ("model.circle", "model.circle: this is not a .part file"),
        ("missing/m.part", "There is no folder missing."),
        (".", "this is not a regular file"),
    ],
)
def test_it_does_not_start_on_a_file_that_it_could_not_save(conv_model, part, message):
    Path("bad.part").write_text("# notes\n")
    result = opsel_process("partition", "edit", conv_model, part, "--no-browser")
    assert (result.status, result.stdout) == (2, "")
    assert message in result.stderr


def test_a_port_in_use(server, conv_model):
    port = server.server_address[1]
    result = opsel("partition", "edit", conv_model, "--no-browser", "--port", port)
    assert result.status == 2
    assert f"cannot listen on port {port}" in result.stderr


def test_a_second_editor_for_one_file_takes_another_port(conv_model):
    with editor_process(conv_model) as (_, first), editor_process(conv_model) as (_, second):
        assert urlsplit(first).port != urlsplit(second).port


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot send Ctrl-C to one process")
def test_ctrl_c_stops_it_and_writes_nothing(conv_model, request):
    # A background job ignores SIGINT, and its children would inherit that.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    with editor_process(conv_model) as (process, url):
        assert url.startswith("http://127.0.0.1:")
        assert "model.part" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == 0
        assert process.stderr.read() == "opsel: stopped\n"
    assert os.listdir() == ["model.circle"]
