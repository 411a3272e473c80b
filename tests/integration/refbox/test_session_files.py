"""Files and folders streamed in and out, and what is inspected on the way."""
import contextlib
import gzip
import hashlib
import io
import json
import random
import tarfile

import pytest

import samples
from daemon import KEY_B, Process, Refbox, configuration, wait_until

PATTERNS = [{"name": "customer-id", "regex": "CUST-[0-9]{8}"}]
TENANT = {"allow": [{"host": "api.lab.test"}],
          "secrets": [{"name": "api", "value": samples.SECRET, "host": "api.lab.test"}],
          "export": {"patterns": PATTERNS}, "inputs": {"patterns": PATTERNS}}


@pytest.fixture(scope="module")
def refbox(runsc, tmp_path_factory):
    config = configuration(TENANT)
    config["tenants"][1].update(export={"every_file": True, "max_bytes": 100000},
                                inputs={"max_bytes": 100000})
    with Refbox(tmp_path_factory.mktemp("files"), runsc, config) as daemon:
        yield daemon


def tar_of(members, form=tarfile.PAX_FORMAT):
    """Bytes are a file, a string is a link's target, and None is a folder."""
    with io.BytesIO() as file:
        with tarfile.open(fileobj=file, mode="w", format=form) as archive:
            for name, content in members.items():
                member = tarfile.TarInfo(name)
                if isinstance(content, bytes):
                    member.size = len(content)
                else:
                    member.type = tarfile.SYMTYPE if content else tarfile.DIRTYPE
                    member.linkname = content or ""
                archive.addfile(member, io.BytesIO(content) if member.size else None)
        return file.getvalue()


def members_of(reply):
    with tarfile.open(fileobj=io.BytesIO(reply.bytes)) as archive:
        return {each.name: archive.extractfile(each).read() if each.isfile() else
                each.linkname or None for each in archive}


def reason(reply):
    assert reply.status in (403, 422), reply
    return reply["reason"]


@pytest.mark.sanitize
def test_files_are_moved_described_and_removed(sandbox):
    data = bytes(range(256)) * 5000
    sent = sandbox.upload("d/é +%.bin", data, mode="0600")["data"]
    assert sent == {"size": len(data), "digest": "sha256:" + hashlib.sha256(data).hexdigest()}
    assert sandbox.upload("empty", b"").status == 200 and sandbox.download("empty").bytes == b""
    sandbox.did("move_file", path="d/é +%.bin", to="e/f/g")
    assert sandbox.download("/workspace/e/f/g").bytes == data
    [entry] = sandbox.did("list_folder", path="e/f")["entries"]
    assert entry == sandbox.did("stat_file", path="e/f/g")
    assert (entry["name"], entry["size"], entry["mode"]) == ("g", len(data), "0600")
    assert entry["modified"] == int(sandbox.shell("stat -c %Y e/f/g; ln -s /tmp up")["stdout"])

    assert reason(sandbox.operate("make_folder", path="e")) == "exists"
    assert reason(sandbox.download("e")) == "not_a_file"
    for reply in [sandbox.upload("up/x", b""), sandbox.operate("move_file", path="e", to="up/e"),
                  sandbox.download("up", "folders"), sandbox.upload("up", tar_of({}), "folders")]:
        assert reason(reply) == "link"
    for path in "e", "up", "d", "empty":
        sandbox.did("remove_file", path=path)
    assert reason(sandbox.operate("stat_file", path="e")) == "not_found"
    assert sandbox.did("list_folder")["entries"] == []
    assert sandbox.operate("remove_file", path=".").status == 400
    assert sandbox.refbox.request("GET", sandbox.path + "/files?path=%ff",
                                  key=sandbox.token).status == 400


@pytest.mark.sanitize
def test_folders_go_in_and_come_out_as_tar_files(sandbox):
    long = "é" * 60 + "/" + "n" * 90
    tree = {"a": None, "a/b": b"x" * 700001, "empty": b"", "link": "t" * 150, "é" * 60: None,
            long: b"deep"}
    for form in tarfile.PAX_FORMAT, tarfile.GNU_FORMAT:
        assert sandbox.upload(f"in/{form}", tar_of(tree, form), "folders").status == 200
        assert members_of(sandbox.download(f"in/{form}", "folders")) == tree
    assert reason(sandbox.upload("in", tar_of({"../out": b"x"}), "folders")) == "archive_path"
    for damaged in b"text", tar_of(tree)[:5000], gzip.compress(tar_of(tree)):
        assert reason(sandbox.upload("bad", damaged, "folders")) == "bad_archive"


@pytest.mark.parametrize("megabytes", [24, pytest.param(200, marks=pytest.mark.thorough)])
def test_a_large_file_does_not_grow_the_daemon(refbox, sandbox, megabytes):
    def peak_kib():
        return int(Process(refbox.processes("refbox-api")[0].pid).status["VmHWM"].split()[0])

    block, before = random.Random(1).randbytes(1000000), peak_kib()
    digest = hashlib.sha256(block * megabytes).hexdigest()
    headers = {"Authorization": f"Bearer {sandbox.token}"}
    with contextlib.closing(refbox.connect()) as connection:
        connection.sock.settimeout(600)
        connection.request("PUT", sandbox.path + "/files?path=big", iter([block] * megabytes),
                           headers)
        assert json.load(connection.getresponse())["data"]["digest"] == "sha256:" + digest
        connection.request("GET", sandbox.path + "/files?path=big", None, headers)
        assert hashlib.sha256(connection.getresponse().read()).hexdigest() == digest
    print(f"the API process's peak rose by {peak_kib() - before} KiB")
    assert peak_kib() - before < 8192


@pytest.mark.sanitize
def test_an_upload_that_is_refused_or_broken_off_writes_nothing(refbox, sandbox):
    assert reason(sandbox.upload("a", b"x" * 100000 + b" CUST-12345678")) == "pattern"
    assert reason(sandbox.upload("d", tar_of({"b": samples.SECRET.encode()}), "folders")) == \
        "credential"
    assert sandbox.upload("c", b"x", digest="sha256:" + "0" * 64).status == 400
    with contextlib.closing(refbox.connect()) as connection:
        connection.request("PUT", sandbox.path + "/files?path=half", b"x", {
            "Authorization": f"Bearer {sandbox.token}", "Content-Length": "2"})
        wait_until(sandbox.operations, "it has begun")
    wait_until(lambda: not sandbox.operations(), "it is given up")
    assert sandbox.did("list_folder")["entries"] == []

    digest = "sha256:" + hashlib.sha256(b"x").hexdigest()
    assert sandbox.upload("/tmp/x", b"x")["error"] == "policy_denied"
    proposed = sandbox.upload("/tmp/x", b"x", digest=digest)
    refbox.decide(proposed)
    assert sandbox.upload("/tmp/x", b"x", digest=digest,
                          approval_id=proposed["proposal_id"]).status == 200
    with refbox.create(workspace_mb=1) as small:
        assert small.upload("big", bytes(1100000))["budget"] == "workspace_mb"


@pytest.mark.sanitize
def test_no_route_hands_out_a_credential_or_a_pattern(sandbox):
    sandbox.output(f"""if True:
        import gzip, os
        os.mkdir('d')
        open('d/key', 'w').write('token = ' + {samples.SECRET!r})
        open('packed', 'wb').write(gzip.compress(b'CUST-12345678'))
        open('script', 'w').write('#!/bin/sh')""")
    for path, found in ("d/key", "credential"), ("packed", "pattern"):
        for reply in [sandbox.download(path), sandbox.call("read_file", path=path),
                      sandbox.operate("read_file", path=path, offset=9, max_bytes=4)]:
            assert reason(reply) == found and "data" not in reply.json
    assert reason(sandbox.download("d", "folders")) == "credential"
    assert len(sandbox.events("output")) == 7
    assert sandbox.download("script").text == "#!/bin/sh"


def test_a_pattern_is_found_across_the_parts_of_a_large_file(sandbox):
    sandbox.output("open('big', 'w').write(' ' * ((16 << 20) - 6) + 'CUST-12345678' + ' ' * 99999)")
    assert reason(sandbox.download("big")) == "pattern"
    assert reason(sandbox.call("read_file", path="big", offset=16 << 20, max_bytes=3)) == "pattern"
    assert sandbox.data("read_file", path="big", offset=5 << 20, max_bytes=3)["content"] == "   "


def test_a_tenant_can_hold_every_file_to_the_rules_of_export(refbox):
    with refbox.create(KEY_B) as sandbox:
        sandbox.shell("echo fine >ok; echo '#!/bin/sh' >script; yes | head -c 100001 >big;"
                      "echo x >one; ln one two")
        assert sandbox.download("ok").text == sandbox.data("read_file", path="ok")["content"]
        for path, found in ("script", "active_content"), ("big", "size"), ("two", "link"):
            assert reason(sandbox.download(path)) == found
            assert reason(sandbox.call("read_file", path=path, max_bytes=1)) == found
        assert reason(sandbox.upload("in", bytes(100001))) == "size"


def test_the_list_of_paths_holds_for_folders_too(refbox):
    with refbox.create(paths=["out/", "top/one"]) as sandbox:
        sandbox.shell("mkdir out top; touch top/one top/other")
        for reply in [sandbox.download(".", "folders"), sandbox.download("top", "folders"),
                      sandbox.download("top/other"), sandbox.upload("top", tar_of({}), "folders"),
                      sandbox.operate("move_file", path="top/other", to="out/x"),
                      sandbox.operate("move_file", path="out", to="top/other"),
                      sandbox.operate("remove_file", path="top"),
                      sandbox.operate("stat_file", path="top/other")]:
            assert reply["error"] == "policy_denied"
        assert sandbox.upload("out", tar_of({"f": b"x"}), "folders").status == 200
        assert members_of(sandbox.download("out", "folders")) == {"f": b"x"}
