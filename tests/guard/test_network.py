"""A dry run reaches no other host. Every address here is in network namespaces that the test makes."""

import errno
import os
import sys
from pathlib import Path

import pytest
from support.harness import TCWATCH, TEST_BIN, forbidding, run

OWN, OTHER = "192.0.2.1", "192.0.2.2"
STATIC = TEST_BIN / "guard_static_program"
CALLS = ["connect", "sendto", "sendmsg", "sendmmsg"]
REACH = """
import socket, sys
for host in sys.argv[1:]:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    stream, datagrams = socket.socket(family), socket.socket(family, socket.SOCK_DGRAM)
    for call in stream.connect, lambda to: datagrams.sendto(b"x", to), \
            lambda to: datagrams.sendmsg([b"x"], [], 0, to):
        try:
            call((host, 8080)); print(0)
        except OSError as error:
            print(error.errno)
"""
KERNELS = pytest.mark.parametrize("under", [[], forbidding("seccomp")], ids=["supervised", "no supervisor"])


@pytest.fixture
def dry_run(tmp_path):
    path = {"PATH": os.environ["PATH"] + ":/usr/sbin:/sbin"}
    if run(
        "unshare", "-rn", "sh", "-c", "ip link add one type veth peer name two", env=path, expect=None
    ).returncode:
        pytest.skip("needs network namespaces and iproute2")

    def start(*command, options=(), under=(), env=None):
        """Returns the result, and how often the other host was reached."""
        hosts = [
            "unshare",
            "-rn",
            "sh",
            Path(__file__).with_name("two_hosts.sh"),
            sys.executable,
            tmp_path / "log",
        ]
        words = [*hosts, *under, TCWATCH, "run", "--dry-run", "a100", *options, "--", *command]
        result = run(*words, cwd=tmp_path, env=path | (env or {}))
        return result, (tmp_path / "log").read_text().count("reached")

    return start


@KERNELS
def test_another_host_is_refused_and_named_while_this_one_answers(dry_run, under):
    result, reached = dry_run(
        sys.executable, "-c", REACH, OTHER, f"::ffff:{OTHER}", OWN, "127.0.0.1", under=under
    )
    assert (list(map(int, result.stdout.split())), reached) == ([errno.ENETUNREACH] * 6 + [0] * 6, 0)
    assert f"refused connections to {OTHER} port 8080. --allow-network" in result.stderr


@KERNELS
def test_a_static_program_is_refused_too(dry_run, under):
    result, reached = dry_run(
        "sh", "-c", f"for call in {' '.join(CALLS)}; do {STATIC} $call {OTHER} 8080; done", under=under
    )
    assert (list(map(int, result.stdout.split())), reached) == ([errno.ENETUNREACH] * 4, 0)


def test_allow_network_lifts_all_of_it(dry_run):
    script = f'{STATIC} connect {OTHER} 8080; "$0" -c "$1" {OTHER}; echo "$HF_HUB_OFFLINE$WANDB_MODE"'
    env = {"HF_HUB_OFFLINE": "", "WANDB_MODE": "online"}
    result, reached = dry_run("sh", "-c", script, sys.executable, REACH, options=["--allow-network"], env=env)
    assert (result.stdout.split(), reached) == (["0"] * 4 + ["online"], 4)
    assert "refused" not in result.stderr


def test_trackers_are_off_and_a_local_proxy_is_no_way_out(dry_run):
    script = "import os, urllib.request as r; "
    script += "print(os.environ['HF_HUB_OFFLINE'], os.environ['WANDB_MODE'], r.getproxies())"
    env = {"WANDB_MODE": "online", "https_proxy": "http://127.0.0.1:8080"}
    assert dry_run(sys.executable, "-c", script, env=env)[0].stdout == "1 disabled {'no': '*'}\n"


def test_this_machines_name_is_found_without_a_name_server(dry_run):
    script = """
import socket
print(socket.getaddrinfo(socket.gethostname(), 1, socket.AF_INET)[0][4][0])
try: socket.getaddrinfo("hub.invalid", 1)
except OSError: pass
"""
    renamed = ["unshare", "-u", "sh", "-c", 'hostname node7 && exec "$@"', "-"]
    result, _ = dry_run(sys.executable, "-c", script, under=renamed)
    assert result.stdout == "127.0.0.1\n"
    assert "hub.invalid" in result.stderr


def test_torchrun_works(dry_run, torch_python, tmp_path):
    job = "import torch.distributed as d; d.init_process_group('gloo'); d.barrier(); print('met')"
    (tmp_path / "job.py").write_text(job)
    launch = ["-m", "torch.distributed.run", "--nproc-per-node", "2", "--master-addr", OWN, "job.py"]
    assert dry_run(torch_python, *launch)[0].stdout.count("met") == 2


def test_a_job_can_learn_its_own_address_and_sends_nothing_by_that_socket(dry_run):
    code = f"""
import socket
with socket.socket(type=socket.SOCK_DGRAM) as end:
    end.connect(("{OTHER}", 8080)); print(end.getsockname()[0]); end.send(b"x")
"""
    result, reached = dry_run(sys.executable, "-c", code)
    assert (result.stdout, reached) == (f"{OWN}\n", 0)


def test_signals_do_not_break_a_connection_to_this_machine(dry_run):
    code = """
import signal, socket
server = socket.create_server(("127.0.0.1", 0))
signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 0.0002, 0.0002)
for _ in range(3000):
    with socket.create_connection(server.getsockname(), timeout=5) as end:
        end.sendall(b"x"); server.accept()[0].close()
signal.setitimer(signal.ITIMER_REAL, 0)
"""
    assert "refused" not in dry_run(sys.executable, "-c", code)[0].stderr
