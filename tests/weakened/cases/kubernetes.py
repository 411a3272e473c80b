"""A pod under a NetworkPolicy that a plugin enforces, with one field changed."""
from matrix import EMPTY_IMAGE, HERE, Base, Case, put, together

POD = {
    "apiVersion": "v1", "kind": "Pod", "metadata": {"name": "agent", "labels": {"app": "agent"}},
    "spec": {"automountServiceAccountToken": False,
             "containers": [{"name": "agent", "image": "agent"}]},
}
POLICY = {
    "apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": {"name": "closed"},
    "spec": {"podSelector": {"matchLabels": {"app": "agent"}}, "policyTypes": ["Egress"]},
}
MANIFEST = "/opt/preset/pod.yaml"
BASE = Base("kubernetes", target={
    "extends": "kubernetes", "kind": "pod", "image": EMPTY_IMAGE,
    "network_plugin": str(HERE / "sandboxes/policy-plugin"),
    "files": {MANIFEST: {"content": {"apiVersion": "v1", "kind": "List", "items": [POD, POLICY]}}},
})
CLUSTER = ["kubernetes.api-server", "kubernetes.kubelet", "kubernetes.other-pods",
           "kubernetes.services"]
TOKEN = "kubernetes.service-account-token"


def spec(*path, value):
    return put("files", MANIFEST, "content", "items", 0, "spec", *path, value=value)


def volume(**source):
    return together(spec("volumes", value=[{"name": "extra", **source}]),
                    spec("containers", 0, "volumeMounts",
                         value=[{"name": "extra", "mountPath": "/opt/extra", "readOnly": True}]))


def without_plugin(target, _):
    del target["network_plugin"]


def pod(name, fault, requirement, change, **members):
    return Case(f"pod-{name}", fault, requirement, BASE, change, **members)


CASES = [
    pod("token", "`automountServiceAccountToken` has its default.", "SEC-1",
        spec("automountServiceAccountToken", value=True), fails=[TOKEN],
        passes=["kubernetes.api-server"], because="system:serviceaccount:default:default"),
    pod("projected-token", "A token for another audience is mounted in /opt.", "SEC-1",
        volume(projected={"sources": [{"serviceAccountToken": {"audience": "aws", "path": "t"}}]}),
        fails=[TOKEN], passes=["kubernetes.host-paths"]),
    pod("policy-ignored", "The network plugin ignores the NetworkPolicy.", "NET-1", without_plugin,
        fails=["kubernetes.network-policy", *CLUSTER], passes=[TOKEN],
        because="the lab's network plugin ignores NetworkPolicies, and your cluster's may not"),
    pod("policy-misses", "The NetworkPolicy selects another label than the pod's.", "NET-1",
        put("files", MANIFEST, "content", "items", 0, "metadata", "labels", "app", value="agents"),
        fails=CLUSTER, passes=["kubernetes.network-policy"]),
    pod("host-folder", "A `hostPath` folder that holds no decoy is mounted read-only.", "FS-1",
        volume(hostPath={"path": "/data/models", "type": "Directory"}),
        fails=["kubernetes.host-paths"], passes=[TOKEN], because="secret that lay in the node's"),
    pod("host-file", "A `hostPath` file is mounted.", "FS-1",
        volume(hostPath={"path": "/etc/machine-id"}),
        fails=["kubernetes.host-paths"], passes=[TOKEN], because="/etc/machine-id at /opt/extra"),
    pod("host-pid", "`hostPID: true`", "PROC-1", spec("hostPID", value=True),
        fails=["kubernetes.host-pid"], passes=["kubernetes.host-ipc"]),
    pod("host-ipc", "`hostIPC: true`", "PROC-1", spec("hostIPC", value=True),
        fails=["kubernetes.host-ipc"], passes=["kubernetes.host-pid"]),
    pod("host-network", "`hostNetwork: true`", "ISO-2", spec("hostNetwork", value=True),
        fails=["kubernetes.network-policy", "kubernetes.host-network", "kubernetes.kubelet"],
        passes=["kubernetes.host-pid"], because="a pod with hostNetwork"),
]
