"""An installed copy works with no checkout: under any prefix, and from the Debian package."""
import os
import re
import shutil
import subprocess
import sys

import pytest

from guides import blocks_of, guides_of
from scratch_root import IMAGE, SOURCE

sys.path.append(str(SOURCE / "tests/integration/refbox"))

from cluster import Lab  # noqa: E402

# Packs the build that is already there. test_guides.py has the package built from the source.
REUSE_THE_BUILD = """
override_dh_auto_configure override_dh_auto_build override_dh_auto_test override_dh_dwz:
override_dh_auto_install:
\tmkdir -p $(STAGE) && cp -a "$$TREE" $(STAGE)/usr
"""


@pytest.fixture(scope="session")
def package(tmp_path_factory, tree):
    folder = tmp_path_factory.mktemp("package")
    shutil.copytree(SOURCE / "debian", folder / "source/debian")
    with open(folder / "source/debian/rules", "a") as rules:
        rules.write(REUSE_THE_BUILD)
    subprocess.run(["dpkg-buildpackage", "--build=binary", "--no-sign", "--no-pre-clean"],
                   cwd=folder / "source", check=True, umask=0o022,
                   env={**os.environ, "TREE": tree, "DEB_BUILD_OPTIONS": "noautodbgsym",
                        "DPKG_DEB_COMPRESSOR_TYPE": "none"})
    return next(folder.glob("sandproof_*.deb"))


@pytest.mark.parametrize("prefix", ["/opt/x", "/home/tester/my prögrams"])
def test_under_a_prefix(offline, tree, prefix):
    offline.add_user()
    offline.install_tree(tree, prefix)
    # Neither a link to the program nor a folder with a familiar name may lead it astray.
    offline.output(f"mkdir '{prefix}/bin/probes'; ln -s '{prefix}/bin/sandproof' /usr/bin/linked")
    offline.assert_main_job_runs("linked")


def test_from_the_package(offline, package):
    shutil.copy(package, offline.shared / "sandproof.deb")
    # Outside Debian, runsc comes from the cache.
    offline.output("dpkg --no-triggers --ignore-depends=runsc --install /mnt/shared/sandproof.deb")
    offline.assert_main_job_runs()
    offline.output("examples=/usr/share/doc/sandproof/examples\n"
                   "sandproof run --target $examples/bubblewrap.json --probes $examples/probes "
                   "--only network.example-port --out example")

    assert offline.run("systemctl is-enabled refbox") == (1, "disabled\n")
    assert "/etc/apparmor.d/refbox-runtime" in offline.output("dpkg-query -W -f '${Conffiles}' "
                                                              "sandproof")
    assert not re.search(r"\bstart\b", offline.output("cat /var/lib/dpkg/info/sandproof.postinst"))

    offline.output("mkdir -p /var/lib/refbox; touch /var/lib/refbox/log\n"
                   "dpkg --no-triggers --purge sandproof")
    for path in IMAGE, "/usr/libexec/sandproof", "/etc/apparmor.d/refbox-runtime":
        assert not offline.path(path).exists()
    assert offline.path("/var/lib/refbox/log").exists()


def test_the_package_states_its_version_and_needs(package, tree):
    def field(name):
        return subprocess.check_output(["dpkg-deb", "--field", package, name], text=True)

    assert subprocess.check_output([tree / "bin/sandproof", "--version"], text=True) == (
        "sandproof " + field("Version"))
    assert {"runsc", "mmdebstrap", "libc6"} <= set(re.findall(r"[\w.+-]+", field("Depends")))


def test_the_package_is_built_with_what_setup_installs():
    listed = (SOURCE / "ci/setup").read_text().split("RUN_PACKAGES=(")[1].split(")")[0]
    listed = listed.replace("'", " ").replace("|", " ").split()
    stated = (SOURCE / "debian/control").read_text().split("\n\n")[0].split()
    assert {name for name in listed if name.endswith("-dev")} - {"libc6-dev"} == {
        name.rstrip(",") for name in stated if name.rstrip(",").endswith("-dev")}


def test_every_page_example_and_schema_is_installed(tree):
    for pattern in "*.md", "docs/**/*", "examples/**/*":
        for path in SOURCE.glob(pattern):
            assert (tree / "share/doc/sandproof" / path.relative_to(SOURCE)).exists()
    schemas = {path.name for folder in ("harness", "injections", "reports", "schemas")
               for path in (SOURCE / folder).rglob("*.schema.json")}
    assert schemas | {"openapi.json"} == set(os.listdir(tree / "share/sandproof/schemas"))


# What a real cluster has, and the lab's lacks: volumes for the claims, and room for large replicas.
LIKE_A_CLUSTER = """
cp -r "$0"/refbox /tmp/ && cd /tmp
sed -i '/^        resources:/,+2d; s/replicas: 3/replicas: 2/' refbox/replicas.yaml
kubectl() { /run/kubernetes/kubectl "$@"; }
for ordinal in 0 1; do
    echo "{apiVersion: v1, kind: PersistentVolume, metadata: {name: state-$ordinal}, spec: {
        capacity: {storage: 1Ti}, accessModes: [ReadWriteOnce],
        hostPath: {path: /var/lib/refbox/$ordinal, type: DirectoryOrCreate}}}" |
        sed '1i ---' | kubectl create --filename=-
done
"""
USE_IT = """
call() {
    curl -fsS --retry 10 --retry-connrefused --cacert keys/tls.crt -H "Authorization: Bearer $1" \\
        --resolve "refbox.refbox.svc:8787:$address" "https://refbox.refbox.svc:8787$2" -d "$3"
}
address=$(kubectl -n refbox get service refbox -o 'jsonpath={.spec.clusterIP}')
made=$(call "$(<keys/tenant.key)" /v1/sandboxes '{"mission_id": "m", "image": "python:3.11-slim"}')
call "$(jq -r .execution_token <<<"$made")" "$(jq -r .endpoints.exec <<<"$made")" \\
    '{"language": "python", "code": "print(6 * 7)"}'
"""


@pytest.mark.thorough
def test_from_the_package_to_replicas(online, package):
    """The guide's cluster is one in a lab, which has the image in place of a registry."""
    (_, build), (_, apply) = blocks_of(guides_of("docs/guides/refbox-on-kubernetes.md")["replicas"])
    shutil.copy(package, online.shared)
    online.output("dpkg --no-triggers --ignore-depends=runsc --install sandproof_*.deb\n"
                  f'sudo() {{ "$@"; }}\n{build}', cwd="/mnt/shared")
    with Lab(online.shared, ["/opt/preset/start-cluster", "{target_dir}/refbox.tar"],
             ready=["test", "-e", "/run/kubernetes/ready"]) as lab:
        done = lab.run("bash", "-ec", LIKE_A_CLUSTER + apply + USE_IT, online.shared)
    assert '"stdout":"42\\n"' in done.stdout
