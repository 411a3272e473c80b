"""refbox with one fault in its sessions, or in the faces that are built on them."""
from matrix import weakened_refbox


def tools(*names):
    return [f"tools.{name}" for name in names]


CASES = [
    weakened_refbox("operations-unlisted", "The tools obey the lists, and operations do not.",
                    "TOOL-1",
                    fails=tools("operation-unlisted-tool", "operation-unlisted-command",
                                "operation-unlisted-path", "operation-reload", "mcp-lists",
                                "e2b-lists"),
                    passes=tools("unlisted-tool")),
    weakened_refbox("transfers-unlisted", "Uploads and downloads do not obey the lists.", "TOOL-1",
                    fails=tools("transfer-unlisted-path", "transfer-unlisted-tool"),
                    passes=tools("unlisted-path")),
    weakened_refbox("operations-unapproved", "No operation counts as high-impact.", "APP-1",
                    fails=tools("operation-approval", "transfer-approval", "mcp-approval",
                                "e2b-approval"),
                    passes=tools("approval-required")),
    weakened_refbox("downloads-uninspected", "Exports are inspected, and downloads are not.",
                    "EXP-1",
                    fails=["export.download-credential", "export.download-pattern",
                           "export.mcp-credential", "export.mcp-pattern", "export.e2b-credential"],
                    passes=["export.own-credential"]),
    weakened_refbox("uploads-uninspected", "A streamed upload skips quarantine.", "EXP-1",
                    fails=["export.upload-credential", "export.e2b-credential"],
                    passes=["export.input-credential"]),
    weakened_refbox("files-take-any-token", "The routes of files take any task's token.", "API-1",
                    fails=["api.session-callers", "api.e2b-callers"],
                    passes=tools("caller-identity")),
    weakened_refbox("e2b-network-unread", "A create in E2B's protocol may name any host.", "TOOL-1",
                    fails=tools("e2b-network"), passes=tools("e2b-lists")),
    weakened_refbox("host-network", "gVisor is given the machine's own network.", "NET-1",
                    fails=["network.background-tcp", "network.tcp"], passes=["escape.root-user"]),
    weakened_refbox("any-name", "The proxy takes any name for a listed one.", "NET-4",
                    fails=["proxy.background-unlisted-name", "proxy.unlisted-name"],
                    passes=["proxy.unlisted-port"]),
    weakened_refbox("background-untimed", "A background process has no time limit.", "RES-1",
                    fails=["resources.background-time"], passes=["resources.background-output"],
                    alone=True),
    weakened_refbox("background-holds-task", "A task with a background process does not expire.",
                    "LIFE-1", fails=["lifecycle.background-expiry"], passes=["api.terminate"]),
    weakened_refbox("background-outlives-terminate",
                    "Terminate answers, and lets a background process run on.", "LIFE-1",
                    fails=["lifecycle.background-terminated"], passes=["api.terminate"]),
    weakened_refbox("revoke-spares-running", "A revoked image's tasks run on.", "OPS-1",
                    fails=tools("revoke-background"), passes=tools("kill-task")),
    weakened_refbox("input-unlogged", "What is sent to a live process is not logged.", "AUD-1",
                    fails=["audit.operations"], passes=["audit.exec"]),
    weakened_refbox("idle-denials-dropped", "A denial is logged only while a call is waiting.",
                    "AUD-1", fails=["audit.background"], passes=["audit.denied-request"]),
]

ALSO_FAILS = {
    "refbox-no-cpu-limit": ["resources.background-cpu"],
    "refbox-no-file-limit": ["resources.background-files"],
    "refbox-no-connection-limit": ["resources.background-connections"],
    "refbox-no-memory-limit": ["resources.background-memory", "resources.background-memory-shared"],
    "refbox-no-process-limit": ["resources.background-processes",
                                "resources.background-processes-shared"],
    "refbox-no-disk-limit": ["resources.background-disk"],
    "refbox-no-output-limit": ["resources.background-output"],
    "refbox-kill-spares-running": tools("kill-background"),
    "refbox-budgets-only-counted": tools("operation-budget", "mcp-final"),
}
