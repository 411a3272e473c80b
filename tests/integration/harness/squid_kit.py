"""A squid.conf as a company keeps one, and the target that new-target makes of it."""
import json

from harness_kit import Run, sandproof

SETTINGS = {
    "squid.conf": """\
# The build farm's way out.
http_port 172.30.0.1:3129 intercept
http_port 172.30.0.1:8899 name=farm
cache_effective_user squid
pid_filename /var/run/farm/squid.pid
access_log daemon:/srv/logs/access.log squid
cache_log /srv/logs/cache.log
cache_dir ufs /srv/cache 4096 16 256
coredump_dir /srv/cache
error_directory /srv/errors
refresh_pattern . 1440 100% 4320
dns_nameservers 172.30.0.53
tcp_outgoing_address 172.30.0.1
workers 4
cachemgr_passwd hunter2 all

acl admins src 172.31.0.0/24
acl farm src 172.30.0.0/24    # the agents
acl farm_port myportname farm
acl web port 80 443
acl tls port 443
acl plain proto HTTP
acl inward dst 0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 \\
               172.16.0.0/12 192.0.0.0/22 192.168.0.0/16 203.0.113.0/24 168.63.129.16 \\
               ::/127 64:ff9b::/96 2001:db8::/32 fc00::/7 fe80::/10
deny_info ERR_FARM all

http_access allow admins
http_access deny !web
http_access deny CONNECT !tls
http_access deny !CONNECT !plain
include /etc/squid/conf.d/*.conf
http_access deny all
""",
    "conf.d/farm.conf": """\
acl mirrors dstdomain -n "/srv/squid/lists/mirrors.txt"
http_access allow farm farm_port mirrors !inward
""",
    "lists/mirrors.txt": "# Packages\nmirror.example.org\n",
}


def translate(bench, files, *changes, preset="squid"):
    """Runs new-target on the files, with each (old, new) replaced. `target` is what it wrote."""
    source = bench.folder.parent / "their [ü] squid"
    assert all(any(old in text for text in files.values()) for old, _ in changes)
    for name, text in files.items():
        for old, new in changes:
            text = text.replace(old, new)
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).write_bytes(text.encode())
    made = Run(sandproof("new-target", "ours", "--preset", preset, "--settings",
                         source / "squid.conf", cwd=bench.folder), bench.out)
    made.path = bench.folder / "ours.json"
    made.target = json.loads(made.path.read_text()) if made.status == 0 else None
    return made
