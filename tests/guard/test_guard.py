"""A dry run changes nothing, and yet its script sees what a real run would."""

import errno
import os
import re
import shlex
import shutil
import stat
import sys
import textwrap
from pathlib import Path

import pytest
from support.harness import TCWATCH, TEST_BIN, TEST_LIB, forbidding, run

PYTHON = shlex.quote(sys.executable)


def make_project(folder):
    for name in ["model.pt", "notes.txt", "runs/old.log", "runs/step-1/weights", "données/a b.txt"]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"real {name}\n")
    (folder / "latest").symlink_to("runs/step-1")
    (folder / "absolute").symlink_to(folder / "model.pt")
    (folder / "dangling").symlink_to("runs/not-yet")
    os.mkfifo(folder / "fifo")
    return folder


def snapshot(folder):
    def state(path):
        status = path.lstat()
        if stat.S_ISFIFO(status.st_mode):  # a message changes its times
            return status.st_mode
        content = path.read_bytes() if stat.S_ISREG(status.st_mode) else None
        return status.st_mode, status.st_mtime_ns, status.st_ctime_ns, content

    return {path: state(path) for path in [folder, *folder.rglob("*")]}


@pytest.fixture
def project(tmp_path):
    """A folder that must be exactly as it was when the test ends."""
    folder = make_project(tmp_path / "project")
    before = snapshot(folder)
    yield folder
    assert snapshot(folder) == before


def dry_run(folder, *command, options=(), under=(), **more):
    words = [*under, TCWATCH, "run", "-o", folder.parent / "out", "--dry-run", "a100", *options, "--"]
    return run(*words, *command, cwd=folder, **more)


def python(code):
    imports = "import ctypes, glob, os, shutil, socket, sqlite3, subprocess, sys, tempfile\n"
    return f"{PYTHON} -c {shlex.quote(imports + textwrap.dedent(code))}"


SHOW_EVERYTHING = r"""
find . \( -type d -printf '%p/\n' \) -o \( -type l -printf '%p -> %l\n' \) -o -printf '%p %m %s\n' | sort
find . -type f | sort | xargs -r -d '\n' cat
"""

SCRIPTS = {
    "overwrite": "echo zeros > model.pt; echo more >> runs/old.log; : > runs/step-1/weights",
    "through links": "echo a > latest/weights; echo b > absolute; echo c > dangling; echo d > latest/../e",
    "delete": "rm model.pt latest; rm -r runs; rm model.pt || cat runs/old.log || echo gone",
    "delete all": "rm -rf ./*; ls -A; mkdir runs; ls -A runs; echo new > runs/old.log",
    "rotate": "mv runs runs.bak; mkdir runs; mv model.pt runs/; "
    "mv runs.bak/step-1 runs; mv -n notes.txt absolute",
    "replace": "echo new > tmp; mv tmp model.pt; mv model.pt other; mv other model.pt; ln -sfn runs latest",
    "tools": "cp -a runs copy; sed -i s/real/fake/ model.pt; "
    "tar cf - runs | tar xf - -C données; gzip -n runs/*.log",
    "attributes": "chmod 600 model.pt; touch -d @1000 runs/old.log; "
    "stat -c %Y runs/old.log; truncate -s 2 model.pt",
    "hard link": "ln model.pt twin; echo both >> twin",
    "new folder": "mkdir -p a/b; cd a/b; /bin/pwd; realpath . ../../latest; "
    "echo x > ../../model.pt; ls ../..; cd ../..",
    "new program": "printf '#!/bin/sh\\necho ran' > go; chmod +x go; ./go; PATH=$PWD:$PATH env go",
    "own environment": "env -i /bin/sh -c 'echo a > model.pt'; LD_PRELOAD=libm.so.6 rm runs/old.log",
    "new interpreter": "ln -s /bin/sh sh; printf '#! %s/sh -e \\necho $0 $1 $-' $PWD > go; ./go || echo no; "
    "chmod +x go; ./go 'a b'; printf '#!./go' > outer; chmod +x outer; ./outer",
    "shells of the c library": python("""
        libc = ctypes.CDLL(None); libc.popen.restype = ctypes.c_void_p
        open("notes.txt", "w").write("new notes")
        for change in [lambda: os.environ.update(LD_PRELOAD="libm.so.6"), os.environ.clear]:
            change()
            script = "cat notes.txt; echo 'a  b' $0; chmod 600 model.pt; echo x >> model.pt; exit 3"
            print(os.system(script), flush=True)
            print(libc.pclose(ctypes.c_void_p(libc.popen(script.encode(), b"w"))), flush=True)
            os.waitpid(os.posix_spawn("/bin/sh", ["sh", "-c", script], {}), 0)
        os.execve(os.open("/bin/sh", os.O_RDONLY), ["sh", "-c", "cat notes.txt; chmod 600 runs/old.log"], {})
    """),
    "through descriptors": python("""
        libc, AT_EMPTY_PATH = ctypes.CDLL(None), 0x1000
        model, notes, log, folder = (os.open(p, 0) for p in ["model.pt", "notes.txt", "runs/old.log", "runs"])
        os.chmod(f"/proc/self/fd/{model}", 0o600); os.utime(f"/dev/fd/{notes}", (1, 1))
        os.utime("/proc/self/cwd")
        print(os.stat("notes.txt").st_mtime, libc.futimesat(folder, None, None))
        print(libc.fchownat(log, b"", -1, os.getgid(), AT_EMPTY_PATH))
        open(f"/proc/self/fd/{notes}", "w").write("reopened")
        print(libc.linkat(-100, b"/proc/self/fd/%d" % model, -100, b"twin", 0x400))
        open("twin", "a").write("both")
        os.unlink("runs/old.log"); os.fchmod(log, 0o600)
    """),
    "renamed working folder": "cd runs/step-1; mv ../../runs ../../old; mkdir -p ../../runs/step-1; "
    "echo a > a; mv ../../old ../../données/older; echo b >> weights; rm ../old.log; ls . ..; /bin/pwd; "
    "echo c > /proc/self/cwd/c; cd -P ../../..",
    "renamed open folder": python("""
        folder = os.open("runs", os.O_RDONLY); os.rename("runs", "old"); os.mkdir("runs")
        os.mkdir("made", dir_fd=folder); os.fchmod(folder, 0o700); print(sorted(os.listdir(folder)))
    """),
    "identity of a hard link": python("""
        before = os.stat("model.pt"); os.link("model.pt", "twin")
        print([os.path.samestat(before, now) for now in [os.stat("twin"), os.fstat(os.open("model.pt", 0))]])
        shutil.copy("twin", "third"); print(os.path.samefile("twin", "third"))
    """),
    "existing fifo": "cat fifo & echo a > fifo; wait; (echo b | tee fifo > /dev/null) & "
    "sleep 0.05; cat fifo; wait; exec 3<> fifo; echo c >&3; head -1 <&3",
    "devices": "echo a > /dev/null; echo b > /dev/stdout; cat <(echo c); "
    "mkfifo p; (echo d > p) & cat p; rm p",
    "in parallel": "for i in $(seq 20); do (mkdir -p n/e/w; echo x >> model.pt) & done; wait",
    "c library": shlex.quote(str(TEST_BIN / "guard_libc_calls")),
    "errors": python("""
        for call in '''os.mkdir("runs"); os.rmdir("runs"); os.rmdir("model.pt"); os.unlink("runs")
                open("model.pt", "x"); open("runs", "w"); open("no/such", "w"); open("model.pt/x", "w")
                os.rename("runs", "données"); os.rename("runs", "runs/in"); os.rename("model.pt", "runs")
                os.rename("runs", "model.pt"); os.rename("none", "x"); os.link("model.pt", "notes.txt")
                os.symlink("x", "dangling"); os.rmdir("latest/"); open("x" * 300, "w"); os.chmod("none", 0)
                os.open("absolute", os.O_WRONLY | os.O_NOFOLLOW); os.symlink("loop", "loop") or open("loop")
                '''.strip().replace(chr(10), ";").split(";"):
            try:
                eval(call.strip())
            except OSError as error:
                print(call, error.errno)
    """),
    "python": python("""
        shutil.copytree("runs", "copy"); shutil.rmtree("runs"); shutil.move("copy", "données")
        with tempfile.TemporaryDirectory(dir=".") as folder:
            open(folder + "/new", "w").write("saved"); os.replace(folder + "/new", "model.pt")
        os.fchmod(os.open("notes.txt", os.O_RDONLY), 0o644)
        os.fchmod(os.open("données/a b.txt", os.O_RDONLY), 0o600)
        os.mkdir("made", dir_fd=os.open("données", os.O_RDONLY))
        with tempfile.TemporaryFile(dir=".") as nameless: nameless.write(b"x")
        print(sorted(glob.glob("**", recursive=True)), os.path.exists("runs"))
        print(os.statvfs("données/made").f_bsize)
    """),
    "import": python("""
        try: import generated
        except ImportError: open("generated.py", "w").write("print('imported')")
        sys.dont_write_bytecode = True
        import generated
    """),
    "database": python("""
        with sqlite3.connect("log.db") as db: db.execute("create table t as select 7")
        print(sqlite3.connect("log.db").execute("select * from t").fetchall())
    """),
    "new library": python(f"""
        shutil.copy({str(TEST_LIB / "libguard_plugin.so")!r}, "built.so")
        print(ctypes.CDLL("./built.so").plugin_answer()); os.unlink("built.so")
    """),
    "library by name": f"mkdir lib; cp {TEST_LIB}/libguard_plugin.so lib/libnew.so; "
    "LD_LIBRARY_PATH=/none:$PWD/lib:runs "
    + python("""
        shutil.copy("lib/libnew.so", "runs/liblate.so")
        print([ctypes.CDLL(name).plugin_answer() for name in ["libnew.so", "liblate.so"]])
        os.unlink("lib/libnew.so"); os.unlink("runs/liblate.so")
    """),
    "workers": python("""
        import multiprocessing, multiprocessing.shared_memory as shared
        with multiprocessing.Manager() as manager, multiprocessing.Pool(2) as pool:
            print(pool.map(len, [manager.list([1, 2])]))
        block = shared.SharedMemory(create=True, size=8); print(os.path.getsize("/dev/shm/" + block.name))
        block.unlink()
    """),
    "direct system calls": python("""
        renameat2, unlinkat = {"x86_64": (316, 263), "aarch64": (276, 35)}[os.uname().machine]
        call = ctypes.CDLL(None).syscall
        open("tmp", "w").write("zeros")
        print(call(renameat2, -100, b"tmp", -100, b"model.pt", 0), call(unlinkat, -100, b"runs/old.log", 0))
    """),
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_script_sees_what_a_real_run_would(name, project, tmp_path):
    command = ["bash", "-ec", SCRIPTS[name] + SHOW_EVERYTHING]
    twin = make_project(tmp_path / "twin_of")
    real = run(*command, cwd=twin).stdout
    assert dry_run(project, *command).stdout == real.replace(str(twin), str(project))


def test_the_user_is_told_before_and_after(project):
    script = "echo x > model.pt; rm -r runs; echo x > new.pt; mkdir empty; echo x > gone; rm gone"
    told = dry_run(project, "sh", "-c", script).stderr
    assert all(words in told for words in ["made up", "No other host", "No real GPU is touched"])
    listed = re.findall(r"^  (changed|deleted|created)  (.*)", told, re.MULTILINE)
    assert listed == [
        ("changed", "model.pt"),
        ("deleted", "runs"),
        ("created", "empty/"),
        ("created", "new.pt"),
    ]


def test_a_long_list_goes_to_a_file(project):
    told = dry_run(project, "sh", "-c", "touch $(seq 30)").stderr
    (listing,) = (project.parent / "out").glob("diverted-*.txt")
    assert f"and 10 more, listed in {listing}" in told
    assert len(listing.read_text().splitlines()) == 30


def test_nothing_is_left_for_a_later_run(project, tmp_path):
    (tmp_path / "tmp").mkdir()
    script = (
        'mkdir -p ~/.cache/data "$TRITON_CACHE_DIR/k" "$TMPDIR/t" locked/in; chmod 0 locked; touch new.pt'
    )
    env = {"HOME": project, "TMPDIR": tmp_path / "tmp", "TRITON_CACHE_DIR": project / "triton"}
    dry_run(project, "sh", "-ec", script, env=env)
    dry_run(project, "test", "!", "-e", "new.pt", env=env)
    assert list((tmp_path / "tmp").iterdir()) == []


def test_diverted_files_can_be_kept(project, tmp_path):
    options = {"options": ["--keep-diverted"], "env": {"TMPDIR": tmp_path}}
    told = dry_run(project, "sh", "-c", "echo zeros > model.pt", **options).stderr
    kept = re.search(r"kept in (.*)", told)[1]
    assert Path(f"{kept}{project}/model.pt").read_text() == "zeros\n"


def test_the_output_folder_is_no_way_in(tmp_path):
    folder = make_project(tmp_path / "project")
    run(TCWATCH, "run", "-o", ".", "--dry-run", "t4", "--", "sh", "-c", "echo x > model.pt", cwd=folder)
    assert (folder / "model.pt").read_text() == "real model.pt\n"


def test_allowed_folders_take_real_writes(project, tmp_path):
    logs = tmp_path / "logs"
    script = f"""
        echo stale > {logs}/stale; rm -r {logs}; mkdir {logs}; echo a > {logs}/a
        echo b > staged; mv staged {logs}/b; mv runs/old.log {logs}/c
        ln model.pt {logs}/d; echo d > {logs}/d; ln -s {project}/notes.txt {logs}/link; echo x > {logs}/link
        rm {logs}/link; echo x > {logs}-too
    """
    told = dry_run(project, "sh", "-ec", script, options=["--allow-write", logs]).stderr
    written = {path.name: path.read_text() for path in logs.iterdir()}
    assert written == {"a": "a\n", "b": "b\n", "c": "real runs/old.log\n", "d": "d\n"}
    assert not Path(f"{logs}-too").exists()
    assert f"except under {logs}" in told


MOVES_OUT = {
    "file": "mv logs/model.pt kept; echo zeros > logs/model.pt",
    "folder": "mv logs/runs kept; mkdir logs/runs; echo zeros > logs/runs/old.log",
    "then the rest": "mv logs/runs/* .; mv logs/runs logs/empty; rmdir logs/empty",
    "link and delete": "ln logs/model.pt kept; rm logs/model.pt",
    "the allowed folder": python("shutil.move('logs', 'kept')") + "; mkdir logs; echo zeros > logs/model.pt",
    "direct system call": python("""
        renameat2, NOREPLACE = {"x86_64": 316, "aarch64": 276}[os.uname().machine], 1
        print(ctypes.CDLL(None).syscall(renameat2, -100, b"logs/model.pt", -100, b"kept", NOREPLACE))
    """),
}


@pytest.mark.parametrize("name", MOVES_OUT)
def test_what_is_moved_out_of_an_allowed_folder_is_not_lost(name, tmp_path):
    command = ["bash", "-ec", MOVES_OUT[name] + "; echo real > logs/new" + SHOW_EVERYTHING]
    logs, twin = make_project(tmp_path / "project" / "logs"), make_project(tmp_path / "twin_of" / "logs")
    files = {path: path.read_text() for path in logs.rglob("*") if path.is_file()}
    seen = dry_run(logs.parent, *command, options=["--allow-write", logs]).stdout
    assert seen == run(*command, cwd=twin.parent).stdout.replace("twin_of", "project")
    assert {path: path.read_text() for path in files} == files
    assert (logs / "new").read_text() == "real\n"


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_a_local_repository_can_be_cloned(tmp_path):
    origin = make_project(tmp_path / "origin")
    identity = "-c user.name=test -c user.email=test@example.invalid"
    run("sh", "-ec", f"git init; git add model.pt; git {identity} commit -m first", cwd=origin)
    before = snapshot(origin)
    cloned = dry_run(origin, "sh", "-ec", "git clone -q --local . copy; cat copy/model.pt")
    assert (cloned.stdout, snapshot(origin)) == ("real model.pt\n", before)


def test_a_fifo_reaches_a_process_outside_the_run(project):
    reader = os.open(project / "fifo", os.O_RDONLY | os.O_NONBLOCK)
    dry_run(project, "sh", "-c", "echo progress > fifo")
    assert os.read(reader, 100) == b"progress\n"
    os.close(reader)


def test_redirected_output_is_really_written(project, tmp_path):
    log = tmp_path / "log"
    dry_run(project, "sh", "-c", "echo a; echo b >> /dev/stdout", under=["sh", "-c", f'"$@" > {log}', "-"])
    assert log.read_text() == "a\nb\n"


STATIC = TEST_BIN / "guard_static_program"
KERNELS = {
    "this one": [],
    "no Landlock": forbidding("landlock"),
    "no supervisor either": [*forbidding("landlock"), *forbidding("seccomp")],
}


@pytest.mark.parametrize("kernel", KERNELS)
def test_writes_that_the_guard_does_not_see_are_refused(kernel, project):
    script = f"""
        for path in model.pt new.pt absolute dangling latest/weights /proc/self/cwd/model.pt /dev/fd/3; do
            {STATIC} write $path 3< model.pt
        done
        {STATIC} truncate model.pt; {STATIC} empty model.pt; {STATIC} mkdir runs/new/; {STATIC} symlink new x
        echo zeros > $TRITON_CACHE_DIR/x; {STATIC} rename $TRITON_CACHE_DIR/x model.pt
        {python(f'os.waitpid(os.posix_spawn("{STATIC}", ["x", "write", "model.pt"], {{}}), 0)')}
        {STATIC} read model.pt
    """
    *refused, read = dry_run(project, "sh", "-c", script, under=KERNELS[kernel]).stdout.split()
    assert (refused, read) == ([str(errno.EACCES)] * 13, "0")
    assert dry_run(project, STATIC, "write", "model.pt", under=KERNELS[kernel]).stdout == f"{errno.EACCES}\n"


@pytest.mark.parametrize("kernel", list(KERNELS)[:2])
def test_such_writes_reach_allowed_folders_and_devices(kernel, project, tmp_path):
    script = f"""
        for path in {tmp_path}/logs/new /dev/null /dev/stderr; do {STATIC} write $path; done
        {STATIC} link model.pt $TRITON_CACHE_DIR/twin > /dev/null; {STATIC} write $TRITON_CACHE_DIR/twin
    """
    options = ["--allow-write", tmp_path / "logs"]
    assert dry_run(project, "sh", "-c", script, options=options, under=KERNELS[kernel]).stdout == "0\n" * 4


@pytest.mark.parametrize("name", SCRIPTS)
def test_without_landlock_a_script_sees_the_same(name, project, tmp_path):
    command = ["bash", "-ec", SCRIPTS[name] + SHOW_EVERYTHING]
    assert (
        dry_run(project, *command, under=KERNELS["no Landlock"]).stdout == dry_run(project, *command).stdout
    )


def test_with_no_supervisor_either_it_claims_no_more_than_it_knows(project):
    told = dry_run(project, "bash", "-ec", SCRIPTS["rotate"], under=KERNELS["no supervisor either"]).stderr
    assert "can still change your files" in told
    assert "diverted" in told
    assert "untouched" not in told


def test_checkpoints_are_saved_and_read_back(project, torch_python):
    script = textwrap.dedent("""
        import torch, safetensors.torch as safe
        torch.save({"w": torch.ones(2)}, "model.pt")
        safe.save_file({"w": torch.ones(3)}, "runs/step-1/weights")
        batches = torch.utils.data.DataLoader(range(4), batch_size=4, num_workers=1)
        print(len(torch.load("model.pt")["w"]), len(safe.load_file("latest/weights")["w"]), len(*batches))
    """)
    assert dry_run(project, torch_python, "-c", script).stdout == "2 3 4\n"
