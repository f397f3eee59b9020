"""A mistake in a command or a setting is refused, with its cause."""

import shlex
import socket
import subprocess

import pytest
from harness import BUILD, DEADLINE_S, ECHO, events, free_address, tcp_address

COMMANDS = {
    "sandbox run count_wrods": "did you mean 'count_words'",
    "show Count_Words": "did you mean 'count_words'",
    "statsu": "did you mean `reflex status`",
    "sandbox rnu x": "did you mean `reflex sandbox run`",
    "xylophone": "`reflex --help` lists them",
    "result 1 --wiat": "did you mean --wait",
    "result 1 --xylophone": "--help lists those it has",
    "result abc": "whole number",
    "result 999999999": "there is no run 999999999",
    "logs": "usage: reflex logs ID",
    "logs 1 2": "unexpected '2'",
    "sandbox run count_words --timeout soon": "number of seconds",
    "sandbox run count_words --timeout 1 --timeout 2": "given twice",
    "sandbox run count_words --input {": "not JSON",
    "sandbox run count_words --input '[1] [2]'": "more text after the value",
    "sandbox run count_words --input [1] --inputs x": "not both",
    "sandbox run count_words --input reflexes/sandbox/count_words.py": "use --inputs",
    "sandbox run count_words --input @reflexes/sandbox/count_words.py": "use --inputs",
    "sandbox run count_words --key ''": "--key is empty",
    "sandbox run count_words --on a?": "label",
    "sandbox run missing/file.py": "No such file",
    "sandbox run reflexes/": "no .py file directly",
    "sandbox run count_words [1]": "put --input before it",
    "promote count_words --skip tests": "with --force",
    "promote count_words --force --reason r --skip ''": "--skip is empty",
    "promote count_words --force --reason r --skip test": "tests",
    "promote count_words --env a --env b": "give --env once",
    "edit count_words": "no verified version",
    "approvals 999999999": "999999999",
    "patch submit --bot b": "or --head REV",
    "patch submit x.diff --head HEAD --bot b": "not both",
    "patch submit x.diff": "give --bot",
    "thresholds set b roi_drop": "as KEY=VALUE",
    "thresholds set b roi_dorp=1": "did you mean roi_drop",
    "thresholds set b xylophone=1": "no threshold 'xylophone'",
    "thresholds set b processes_max=0": "processes_max",
    "thresholds load missing.yaml": "missing.yaml",
    "policy next b ''": "needs a name",
    "secret set KEY value123456 --project p": "give the value on standard input",
    "secret set KEY=value123456 --project p": "give the value on standard input",
    "token create t": "give --role",
    "token create '' --role bot": "needs a name",
    "report slowest --csv": "not both",
    "box template delete missing": "no template 'missing'",
    "box file upload b missing": "cannot read missing",
    "service start s missing": "missing",
    "up --slots 5": "reflex down",
    "up --label a?": "--label",
    "up --restore missing": "cannot read missing",
}

MODEL = {"REFLEX_LLM_URL": "http://127.0.0.1:1/v1"}
SETTINGS = [
    ("broker", {}, "set REFLEX_LISTEN"),
    ("broker", {"REFLEX_LISTEN": "TAKEN"}, "REFLEX_LISTEN: cannot listen"),
    ("broker", {"REFLEX_CLIENT_ENDPOINT": "tcp://127.0.0.1:1"}, "must be ipc://PATH"),
    ("broker", {"REFLEX_WORKER_ENDPOINT": "ipc:///" + "x" * 200}, "a socket's path"),
    ("broker", {"REFLEX_DISK_PATH": "/nonexistent"}, "REFLEX_DISK_PATH"),
    ("scheduler", {"REFLEX_LEASE_MS": "soon"}, "REFLEX_LEASE_MS"),
    ("scheduler", MODEL, "needs a REFLEX_LLM_MODEL"),
    ("scheduler", {**MODEL, "REFLEX_LLM_MODEL": "m", "REFLEX_LLM_KEY": "a\nb"}, "line break"),
    ("gateway", {"REFLEX_BROKER": ""}, "set REFLEX_BROKER"),
    ("gateway", {"REFLEX_BROKER": "ipc:///nonexistent/broker"}, "cannot find the folder"),
    ("gateway", {"REFLEX_HTTP": "TAKEN"}, "REFLEX_HTTP: cannot listen"),
    ("gateway", {"REFLEX_TLS_CERT": "/nonexistent"}, "REFLEX_TLS_CERT"),
    ("gateway", {"REFLEX_TLS_CERT": "/dev/null", "REFLEX_TLS_KEY": "/none"}, "REFLEX_TLS_KEY"),
    ("worker", {"REFLEX_BROKER": ""}, "`reflex worker enroll`"),
    ("worker", {"ALLOW_EXTERNAL": "perhaps"}, "True or False"),
    ("worker", {"REFLEX_LABELS": "a?"}, "REFLEX_LABELS"),
    ("worker", {"REFLEX_TOOLCHAINS": "go"}, "give the whole path"),
    ("worker", {"REFLEX_TOOLCHAINS": "/nonexistent"}, "REFLEX_TOOLCHAINS"),
    ("worker", {"REFLEX_WHEELS": "/nonexistent"}, "REFLEX_WHEELS"),
    ("worker", {"REFLEX_SETUP_HOSTS": "https://a.test/"}, "REFLEX_SETUP_HOSTS: give a host's name"),
]


@pytest.fixture(scope="module", autouse=True)
def count_words(fleet):
    fleet.run_named(fleet.write(ECHO, "count_words"))


def run_daemon(role, *arguments, **settings):
    command = [BUILD / f"bin/reflex-{role}", *arguments]
    environment = {"PATH": "/usr/bin:/bin", **settings}
    return subprocess.run(
        command, env=environment, capture_output=True, text=True, timeout=DEADLINE_S
    )


@pytest.mark.parametrize("command", COMMANDS)
def test_in_a_command(fleet, command):
    done = fleet.command(*shlex.split(command), "--json", status=2)
    assert COMMANDS[command] in done.stderr and done.stdout == ""
    assert "value123456" not in done.stderr


@pytest.mark.parametrize(
    "options, words",
    [("--memory 1", "--memory must be"), ("--setenv UNSET", "not set here")],
)
def test_in_reflex_ci(new_repo, options, words):
    assert words in new_repo().ci(*options.split(), "--", "true", status=125).stderr


@pytest.mark.parametrize(
    "options, words",
    [(["--roi-before", 1], "together"), (["--strategy", ""], "--strategy is empty")],
)
def test_in_a_patchs_options(fleet, new_repo, options, words):
    arguments = new_repo().arguments({"notes.txt": "More."})
    assert words in fleet.command(*arguments, *options, status=2).stderr


@pytest.mark.parametrize("role, given, words", SETTINGS, ids=lambda value: str(value)[:30])
def test_in_a_daemons_settings(fleet, role, given, words):
    usual = {
        "REFLEX_DATABASE_URL": fleet.database_url(),
        "REFLEX_BROKER": tcp_address(),
        "REFLEX_HTTP": "{}:{}".format(*free_address()),
    }
    with socket.create_server(free_address()) as taken:
        address = "{}:{}".format(*taken.getsockname())
        given = {name: value.replace("TAKEN", address) for name, value in given.items()}
        done = run_daemon(role, **usual | given)
    last = events(done.stderr)[-1]
    assert done.returncode > 0 and last["level"] == "error" and words in last["message"]


@pytest.mark.parametrize("role", ["broker", "gateway", "scheduler", "worker"])
def test_a_daemon_takes_no_arguments_and_says_so(role):
    asked, mistaken = run_daemon(role, "--help"), run_daemon(role, "--port", "1")
    assert (asked.returncode, mistaken.returncode) == (0, 2)
    assert "REFLEX_" in asked.stdout and mistaken.stderr == asked.stdout


def test_an_input_pasted_from_a_file_may_have_a_byte_order_mark(fleet):
    name = fleet.write("def run(n): return n")
    assert fleet.one("sandbox", "run", name, "--input", '\ufeff{"n": 1}\r')["output"] == 1
