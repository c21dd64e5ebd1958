"""Runs NuSMV's own commands on models: `run.py 'go; check_ltlspec' a.smv b.smv`.

NuSMV comes from the pynusmv package, which needs Python 3.6. After what NuSMV prints
for a model comes `finished SECONDS`, which leaves out the start-up, or else `failed`.
"""

import ctypes
import os
import sys
import time

from pynusmv.init import init_nusmv
from pynusmv_lower_interface.nusmv.cmd.cmd import Cmd_SecureCommandExecute


def run(commands, model):
    """Give 0 if NuSMV reads the model and carries out every command."""
    script = ["unset parser_is_lax", f'read_model -i "{model}"', *commands.split(";")]
    started = time.perf_counter()
    failed = any(Cmd_SecureCommandExecute(command) for command in script)
    seconds = time.perf_counter() - started
    ctypes.CDLL(None).fflush(None)
    if not failed:
        print(f"finished {seconds}", flush=True)
    return int(failed)


def main(commands, *models):
    """Give each model a process of its own, since NuSMV's state is global."""
    os.dup2(sys.stdout.fileno(), sys.stderr.fileno())
    init_nusmv()
    for model in models:
        child = os.fork()
        if child == 0:
            os._exit(run(commands, model))
        if os.waitpid(child, 0)[1] != 0:
            print("\nfailed", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
