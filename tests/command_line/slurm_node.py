"""A Slurm cluster of one node, with its own key and ports, for as long as a test needs it."""

import contextlib
import getpass
import os
import shutil
import socket
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

PATH = f"{os.environ['PATH']}:/usr/sbin"
IS_INSTALLED = all(
    shutil.which(name, path=PATH) for name in ["munged", "slurmctld", "slurmd", "sbatch"]
)

CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}({address})
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName=node NodeHostname={host} NodeAddr={address} CPUs=2
PartitionName=all Nodes=node Default=YES
"""


def own_address():
    """The daemons listen on the address of the host's name, so that has to be loopback."""
    with contextlib.suppress(OSError):
        if (address := socket.gethostbyname(socket.gethostname())).startswith("127."):
            return address
    raise unittest.SkipTest("this host's name is not a loopback address")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.contextmanager
def cluster():
    """Gives the environment in which Slurm's commands reach it."""
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as daemons:
        folder = Path(name)
        environment = os.environ | {"PATH": PATH, "SLURM_CONF": str(folder / "slurm.conf")}
        (folder / "key").write_bytes(os.urandom(64))
        (folder / "slurm.conf").write_text(
            CONFIGURATION.format(
                host=socket.gethostname().split(".")[0],
                address=own_address(),
                ports=[free_port(), free_port()],
                user=getpass.getuser(),
                folder=folder,
            )
        )
        log = daemons.enter_context((folder / "log").open("w"))

        def start(*command):
            daemon = daemons.enter_context(
                subprocess.Popen(command, env=environment, stdout=log, stderr=log)
            )
            daemons.callback(daemon.terminate)

        def wait_until(is_ready):
            deadline = time.monotonic() + 60
            while not is_ready():
                if time.monotonic() > deadline:
                    raise RuntimeError("Slurm did not start:\n" + (folder / "log").read_text())
                time.sleep(0.2)

        def is_idle():
            return (
                b"idle\n"
                in subprocess.run(
                    ["sinfo", "-ho", "%t"], env=environment, capture_output=True
                ).stdout
            )

        files = {
            "socket": "munge.socket",
            "key-file": "key",
            "pid-file": "pid",
            "seed-file": "seed",
        }
        start(
            "munged",
            "--foreground",
            "--force",
            *(f"--{key}={folder / file}" for key, file in files.items()),
        )
        wait_until((folder / "munge.socket").exists)
        start("slurmctld", "-D")
        start("slurmd", "-D", "-N", "node")
        wait_until(is_idle)
        yield environment
