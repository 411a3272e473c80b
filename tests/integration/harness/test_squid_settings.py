"""What new-target makes of a squid.conf."""
import pytest

from input_kit import schema_errors
from squid_kit import SETTINGS, translate

WEB = [80, 443]


def of_rules(bench, rules, **files):
    text = "http_port 3128\nacl a dstdomain a.example\n" + rules.replace("; ", "\n")
    return translate(bench, {"squid.conf": text, **files})


@pytest.mark.sanitize
@pytest.mark.parametrize("preset", ["squid", "docker-hardened"])
@pytest.mark.parametrize("start, end", [("", "\n"), ("\ufeff", "\r\n\r\n")], ids=["clean", "crlf"])
def test_a_real_configuration(bench, preset, start, end):
    files = {name: start + text.replace("\n", end) for name, text in SETTINGS.items()}
    made = translate(bench, files, preset=preset)
    assert made.status == 0, made
    assert schema_errors("target", made.target) == []
    assert made.target["allow"] == [{"host": "mirror.example.org", "ports": WEB}]
    assert made.target["policy"] == {"tunnels": "opaque"} and "world" in made.target
    assert made.target["files"] == {"/etc/squid/squid.conf": "ours-squid.conf",
                                    "/etc/squid/list-1-mirrors.txt": "ours-list-1-mirrors.txt",
                                    "/etc/squid/sandbox/address": {"content": "172.30.0.2"}}
    differences = " ".join(made.target["differences"])
    assert "172.30.0.1:3129" in differences and "dns_nameservers" in differences


@pytest.mark.sanitize
@pytest.mark.parametrize("rules, allow, named", [
    ("acl b dstdomain .B.example; http_access allow b",
     [("*.b.example", WEB), ("b.example", WEB)], None),
    ("http_access deny !a", [("a.example", WEB)], None),
    ("acl p port 443; http_access allow CONNECT p a", [("a.example", [443])], None),
    ("acl m method GET HEAD; acl p port 80; http_access allow a m p; "
     "http_access allow a CONNECT !p",
     [("a.example", [80], ["GET", "HEAD"]), ("a.example", [443])], None),
    ("acl p port 8443 9000-9100; acl both all-of a p; http_access allow both",
     [("a.example", [8443])], "9000-9100"),
    ("acl p port 1 2 3 4 5 6 7 8 9; http_access allow a p",
     [("a.example", [*range(1, 9)]), ("a.example", [9])], None),
    ("acl b dstdomain b.example; http_access deny b; http_access allow b; http_access allow a",
     [("a.example", WEB)], None),
    ("acl b dstdomain .example; http_access deny a; http_access allow b",
     [("*.example", WEB), ("example", WEB)], "not tested: a.example"),
    ("acl r dstdom_regex ^b; http_access allow r; http_access allow a",
     [("a.example", WEB)], "meets it: r (dstdom_regex)"),
    ("acl t time 9:00-17:00; http_access deny !t; http_access allow a",
     [("a.example", WEB)], "t (time)"),
    ("acl d dst 198.51.100.7; http_access allow d; http_access allow a",
     [("a.example", WEB)], "d (dst)"),
    ("acl a dstdomain 198.51.100.7; http_access allow a", [("a.example", WEB)], "198.51.100.7"),
    ("http_access allow all", [("allowed.lab.test", WEB)], "hosts that they do not name"),
    ("http_access deny all", [], "is empty"),
    ("acl g any-of g; http_access allow g; include conf.d/*; http_access allow a",
     [("a.example", WEB)], "conf.d/*"),
])
def test_allow_follows_the_rules_and_the_rest_is_named(bench, rules, allow, named):
    made = of_rules(bench, rules)
    assert [tuple(rule.values()) for rule in made.target["allow"]] == allow, made
    differences = " ".join(made.target.get("differences", []))
    assert named in differences if named else not differences


def test_a_long_list_is_cut_and_says_so(bench):
    names = "".join(f"host{number}.example\n" for number in range(50000))
    nets = "".join(f"10.{number >> 8}.{number & 255}.0/24\n" for number in range(50000))
    made = of_rules(bench, 'acl b dstdomain "names"; acl n dst "nets"; http_access allow b !n',
                    names=names, nets=nets)
    assert len(made.target["allow"]) == 256
    assert "no room for these names: host256.example" in made.target["differences"][0]


@pytest.mark.sanitize
def test_no_credential_is_copied_or_shown(bench):
    made = of_rules(bench, """# hunter2
        cachemgr_passwd hunter2 all
        cache_peer parent.example parent 3128 0 login=us:hunter2
        request_header_add Authorization "Bearer hunter2" a
        auth_param basic program /usr/lib/squid/basic_ldap_auth -w hunter2
        external_acl_type group %LOGIN /opt/group -w hunter2 --password hunter2 --token=hunter2
        icap_service scan reqmod_precache icap://us:hunter2@scan.example/
        access_log daemon:/db.example/squid/log/us/hunter2
        acl trusted req_header X-Api-Key ^hunter2$
        http_access allow a  # hunter2
    """)
    assert made.status == 0 and "cachemgr_passwd" in made.stdout, made
    written = "".join(path.read_text() for path in bench.folder.iterdir())
    assert "hunter2" not in made.stdout + written


@pytest.mark.sanitize
@pytest.mark.parametrize("rules, words", [
    ('acl b dstdomain "/srv/absent.txt"', "squid.conf:3: /srv/absent.txt was not found"),
    ('acl b dstdomain "/dev/zero"', "not a regular file"),
    ("include absent.conf", "squid.conf:3: absent.conf was not found"),
    ("include squid.conf", "more than 16 deep"),
    ("http_access allow b", "squid.conf:3: no acl named b"),
    ("http_access permit a", "allow or deny"),
    ("acl b", "a name and a type"),
    pytest.param("http_access allow a; " * 4097, "more than 4096", id="many-rules"),
])
def test_a_mistake_is_refused_and_nothing_is_written(bench, rules, words):
    of_rules(bench, rules).assert_refused(2, words)
    assert not list(bench.folder.iterdir())


@pytest.mark.sanitize
def test_groups_nested_past_all_reason_are_named(bench):
    groups = "".join(f"acl g{number} any-of g{number + 1}; " for number in range(40000))
    made = of_rules(bench, groups + "http_access allow g0; http_access allow a")
    assert "g64 (any-of)" in made.target["differences"][0], made


def test_a_proxy_that_only_intercepts_is_refused(bench):
    made = translate(bench, {"squid.conf": "http_port 3129 intercept\n"})
    made.assert_refused(2, "no http_port for a forward proxy")
