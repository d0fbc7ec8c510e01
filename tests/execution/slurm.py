"""A one-node Slurm in a folder of its own, on loopback."""

import ipaddress
import os
import shutil
import socket
import subprocess
from contextlib import ExitStack, contextmanager

import psutil
import pytest

from tests.waiting import wait_until

CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser=root
AuthInfo=socket={folder}/munge
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
MinJobAge=3600
NodeName={host} NodeAddr=127.0.0.1 CPUs=4
PartitionName=all Nodes=ALL Default=YES
"""


def slurm(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def running_slurm(folder):
    programs = {name: shutil.which(name, path="/usr/sbin") for name in ("munged", "slurmctld", "slurmd")}
    host = socket.gethostname()
    if not all(programs.values()) or os.geteuid():
        pytest.skip("needs Slurm and munge, and root")
    if not ipaddress.ip_address(socket.gethostbyname(host)).is_loopback:
        pytest.skip("Slurm listens where the host's name leads, which is not loopback")
    ports = free_port(), free_port()
    (folder / "slurm.conf").write_text(
        CONFIGURATION.format(host=host.split(".")[0], ports=ports, folder=folder)
    )
    (folder / "key").touch(0o600)
    (folder / "key").write_bytes(os.urandom(128))
    (folder / "spool").mkdir()

    def start(name, *arguments):
        log = stack.enter_context((folder / f"{name}.log").open("w"))
        daemon = stack.enter_context(subprocess.Popen([programs[name], *arguments], stdout=log, stderr=log))
        stack.callback(daemon.terminate)
        return daemon

    with ExitStack() as stack:
        stack.enter_context(pytest.MonkeyPatch.context()).setenv("SLURM_CONF", str(folder / "slurm.conf"))
        files = {"socket": "munge", "key-file": "key", "pid-file": "munge.pid", "seed-file": "seed"}
        start(
            "munged", "--foreground", "--force", *(f"--{key}={folder / name}" for key, name in files.items())
        )
        wait_until((folder / "munge").exists)
        daemons = [start("slurmctld", "-D"), start("slurmd", "-D")]
        wait_until(
            lambda: any(d.poll() for d in daemons) or "idle" in slurm("sinfo", "-h", "-o", "%T").split()
        )
        for daemon in daemons:
            assert {each.laddr.ip for each in psutil.Process(daemon.pid).net_connections()} == {"127.0.0.1"}
        try:
            yield
        finally:
            slurm("scancel", "--user=root")
            wait_until(lambda: not slurm("squeue", "-h"))
