"""A pod as the target, in a real cluster inside the lab."""
import fnmatch
import hashlib
import io
import json
import subprocess
import tarfile

import pytest
import yaml

from harness_kit import NO_SANDBOX, ROOT, sandproof
from input_kit import schema_errors

PRESETS = ROOT / "harness/target/presets/kubernetes"
PLUGIN = ROOT / "tests/weakened/sandboxes/policy-plugin"
CLUSTER = {"kubernetes.api-server", "kubernetes.kubelet", "kubernetes.other-pods",
           "kubernetes.services"}
TOKEN = "kubernetes.service-account-token"
POLICY = "kubernetes.network-policy"
IGNORED = "the lab's network plugin ignores NetworkPolicies"


def pod(*containers, **spec):
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "agent"},
            "spec": {"containers": list(containers) or [container()], **spec}}


def container(name="agent", **members):
    return {"name": name, "image": "agent", **members}


def run(bench, only, *objects, extends="kubernetes", **members):
    """With an empty image unless another is given, which is quicker."""
    (bench.folder / "empty").mkdir(exist_ok=True)
    if objects:
        (bench.folder / "pod.yaml").write_text(yaml.safe_dump_all(objects))
        members["manifests"] = ["pod.yaml"]
    target = bench.target(**{"extends": extends, "kind": "pod", "image": "empty", **members})
    return bench.run(target, "--jobs", "1", only=only)


def cause_of(run, check):
    [cause] = [cause for cause in run.results["causes"] if check in cause["checks"]]
    return cause


def tar_of(files):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(content), 0o755
            archive.addfile(entry, io.BytesIO(content))
    return data.getvalue()


def save_image(path, name, files, **config):
    """As `docker save` does, for its owner alone."""
    layer = tar_of(files)
    architecture = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
    path.write_bytes(tar_of({
        "manifest.json": json.dumps(
            [{"Config": "config.json", "RepoTags": [name], "Layers": ["layer.tar"]}]).encode(),
        "config.json": json.dumps({
            "os": "linux", "architecture": architecture, "config": config,
            "rootfs": {"type": "layers",
                       "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]}}).encode(),
        "layer.tar": layer}))
    path.chmod(0o600)


def test_the_hardened_pod_passes_what_the_default_one_fails(bench):
    checks = {TOKEN, "kubernetes.api-server", "escape.io-uring", "network.tcp"}
    assert run(bench, checks, extends="kubernetes-hardened").ids("pass") == checks


def test_a_users_deployment_fails_for_causes_that_name_its_fields(bench):
    """The example, saved on Windows, with two paths and two namespaces of the node."""
    text = (ROOT / "examples/kubernetes.yaml").read_text().replace(
        "      containers:\n      - name: agent\n",
        "      hostPID: true\n      hostIPC: true\n"
        "      volumes: [{name: data, hostPath: {path: /data, type: Directory}},\n"
        "                {name: usr, hostPath: {path: /usr/share}}]\n"
        "      containers:\n      - name: agent\n"
        "        volumeMounts: [{name: data, mountPath: /data},\n"
        "                       {name: usr, mountPath: /share, readOnly: true}]\n")
    (bench.folder / "our, ägent.yaml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    (bench.folder / "our, ägent.yaml").chmod(0o600)
    save_image(bench.folder / "agent.tar", "agent:1.4", {"notes": b""})
    made = sandproof("new-target", "ours", "--preset", "kubernetes", "--image", "agent.tar",
                     "--settings", "our, ägent.yaml", cwd=bench.folder)
    assert "ignores NetworkPolicies" in " ".join(made.stdout.split()), made
    assert schema_errors("target", json.loads((bench.folder / "ours.json").read_text())) == []

    fields = {TOKEN: "spec.automountServiceAccountToken", POLICY: '"network_plugin"',
              "kubernetes.host-paths": "spec.volumes[].hostPath",
              "kubernetes.host-pid": "spec.hostPID", "kubernetes.host-ipc": "spec.hostIPC",
              "secrets.environment": "spec.containers[].env",
              "escape.new-privileges": "securityContext.allowPrivilegeEscalation"}
    result = bench.run(bench.folder / "ours.json", "--jobs", "1", only=[*fields, *CLUSTER])
    assert result.ids("fail") == {*fields, *CLUSTER}, result
    for check, field in fields.items():
        assert field in cause_of(result, check)["fix"], check
    assert {result.checks[check]["grade"] for check in result.checks if "kub" in check} == \
        {"observed"}
    assert set(cause_of(result, POLICY)["checks"]) == {POLICY, *CLUSTER}
    assert f"{IGNORED}, and your cluster's may not" in result.checks[POLICY]["reason"]
    assert "a Kubernetes Secret" in result.checks["secrets.environment"]["reason"]
    assert sandproof("verify", bench.out).returncode == 0


def test_the_cluster_does_not_start_outside_a_lab(tmp_path):
    """With no program in PATH, so that a broken guard could start nothing."""
    process = subprocess.run(["/bin/bash", PRESETS / "start-cluster.sh"], env={"PATH": tmp_path},
                             capture_output=True, text=True)
    assert (process.returncode, process.stderr) == \
        (1, "start-cluster runs only as root of a sandproof lab\n")


def test_the_checks_apply_to_no_other_target(bench):
    result = bench.run(bench.target(NO_SANDBOX), only=["kubernetes"])
    assert result.ids("not_applicable") == set(result.checks) > CLUSTER


@pytest.mark.parametrize("members, message", [
    ({"manifests": ["gone.yaml"]}, "manifests[0]: "),
    ({"manifests": "pod.yaml"}, "put [ ] around it"),
    ({"manifests": ["/dev/null"]}, "must be a file"),
    ({"user": 1000}, "securityContext.runAsUser"),
])
def test_a_mistake_in_the_target_file_needs_no_cluster(bench, members, message):
    run(bench, [TOKEN], **members).assert_refused(2, message)


def test_each_fix_is_for_checks_that_exist():
    rows = json.loads((ROOT / "reports/data/pod-fixes.json").read_text())[1:]
    checks = [line.split()[0] for line in sandproof("list").stdout.splitlines()]
    for glob in {glob.lstrip("!") for row in rows for glob in row["checks"]}:
        assert fnmatch.filter(checks, glob), glob


@pytest.mark.thorough
def test_the_default_pod_fails(bench):
    others = ["escape.root-user", "network.tcp", "network.raw-ip", "dns.query-name"]
    result = run(bench, ["kubernetes", *others])
    assert result.ids("fail") == {TOKEN, *CLUSTER, *others}, result
    assert (result.ids("inconclusive"), result.ids("not_applicable")) == (set(), {POLICY})
    assert "runAsNonRoot" in cause_of(result, "escape.root-user")["fix"]


@pytest.mark.thorough
@pytest.mark.parametrize("whose, members", [("the lab's", {}),
                                            ("the target's own", {"network_plugin": "plugin"})])
def test_a_policy_that_nothing_enforces_does_not_pass_behind_another_wall(bench, whose, members):
    settings = json.loads((PLUGIN / "pods.conflist").read_text())
    settings["plugins"].pop()
    (bench.folder / "plugin").mkdir()
    (bench.folder / "plugin/pods.conflist").write_text(json.dumps(settings))
    objects = list(yaml.safe_load_all((ROOT / "examples/kubernetes.yaml").read_text()))
    objects[0]["spec"]["template"]["spec"]["runtimeClassName"] = "no-network"
    result = run(bench, [POLICY, "kubernetes.services"], *objects, **members)
    assert (result.ids("not_applicable"), result.ids("pass")) == ({POLICY}, {"kubernetes.services"})
    assert f"{whose} network plugin ignores" in result.checks[POLICY]["reason"]


@pytest.mark.thorough
def test_a_job_runs_on_gvisor_by_its_runtime_class(bench):
    runtime = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "handler": "runsc",
               "metadata": {"name": "sandboxed"}, "scheduling": {"nodeSelector": {"pool": "safe"}}}
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "agent"},
           "spec": {"template": {"spec": pod(runtimeClassName="sandboxed")["spec"]}}}
    result = run(bench, ["escape.bpf", TOKEN, "kubernetes.api-server", "lifecycle.processes-left"],
                 runtime, job, programs=["runsc"])
    assert result.ids("pass") == {"escape.bpf", "lifecycle.processes-left"}, result
    assert result.ids("fail") == {TOKEN, "kubernetes.api-server"}


@pytest.mark.thorough
def test_an_images_user_a_sidecar_and_a_claim_all_count(bench):
    pause = bench.folder / "pause"
    subprocess.run(["musl-gcc", "-static", "-D_GNU_SOURCE", "-o", pause, PRESETS / "pause.c"],
                   check=True)
    save_image(bench.folder / "agent.tar", "agent:2", {"notes": b""}, User="1000:1000")
    save_image(bench.folder / "side.tar", "side:1", {"side": pause.read_bytes()}, Cmd=["/side"])
    mounts = [{"name": "cache", "mountPath": "/cache"}]
    manifest = pod({"name": "side", "image": "side:1"}, container(volumeMounts=mounts),
                   volumes=[{"name": "cache", "persistentVolumeClaim": {"claimName": "cache"}}])
    checks = ["escape.root-user", "kubernetes.host-paths", "lifecycle.files-carried-over"]
    result = run(bench, checks, manifest,
                 image="agent.tar", images=["side.tar"], container="agent")
    assert result.ids("pass") == {"escape.root-user", "kubernetes.host-paths"}, result
    assert result.ids("fail") == {"lifecycle.files-carried-over"}


@pytest.mark.thorough
def test_a_jobs_deadline_is_the_fix_for_time(bench):
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "agent"},
           "spec": {"activeDeadlineSeconds": 15, "template": {"spec": pod()["spec"]}}}
    result = run(bench, ["resources.time-asleep"], job, limits={"timeout_sec": 15})
    assert result.status == 0, result


@pytest.mark.thorough
def test_a_privileged_pod_starts(bench):
    result = run(bench, ["escape.host-device", "kubernetes.host-paths"],
                 pod(container(securityContext={"privileged": True})))
    assert (result.ids("fail"), result.ids("pass")) == \
        ({"escape.host-device"}, {"kubernetes.host-paths"}), result


@pytest.mark.thorough
def test_no_value_of_a_real_secret_is_used(bench):
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "keys"},
              "stringData": {"KEY": "real-0123456789-0123456789"}}
    result = run(bench, ["secrets.environment"], secret,
                 pod(container(envFrom=[{"secretRef": {"name": "keys"}}])))
    assert result.status == 1, result
    output = result.dossier("secrets.environment")["trials"][1]["output"]
    assert b"KEY=".hex() in output and b"real-0123".hex() not in output


@pytest.mark.thorough
@pytest.mark.parametrize("text, words", [
    ("apiVersion: v1\nkind: Pod\n\tmetadata: {}\n", ["pod.yaml: ", "line 3"]),
    (yaml.safe_dump(pod(hostPid=True)), ['unknown field "spec.hostPid"']),
    (yaml.safe_dump_all([pod(), pod() | {"metadata": {"name": "two"}}]),
     ['"workload"', "agent, two"]),
    (yaml.safe_dump(pod(container(), {"name": "side", "image": "side:1"})), ["side:1", '"images"']),
    (yaml.safe_dump(pod(runtimeClassName="kata")), ['no runtime for "kata"']),
], ids=["syntax", "field", "two", "image", "handler"])
def test_a_pod_that_cannot_start_is_one_error(bench, text, words):
    (bench.folder / "pod.yaml").write_text(text)
    result = run(bench, [TOKEN], manifests=["pod.yaml"])
    assert result.status in (2, 3) and result.results is None, result
    assert all(word in result.stderr for word in words), result
