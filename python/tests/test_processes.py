"""Imports, forks and signals. Each test has an interpreter of its own, which it may break."""

import subprocess
import sys
import textwrap

import pytest

PRELUDE = """
import os, signal, sys, threading, time
import numpy as np, trihip
from trihip import Lower

# A shell's background job starts with Ctrl-C ignored, and Python then leaves it so.
signal.signal(signal.SIGINT, signal.default_int_handler)

x = np.ones((3, 3))
# Too long for any machine to finish, and with no memory.
endless = np.broadcast_to(np.float32(1), (512, 2**30))

wide = endless[:, :8192]

def in_child(work):
    child = os.fork()
    if child == 0:
        signal.alarm(60)
        work()
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
"""


def run(program):
    source = PRELUDE + textwrap.dedent(program)
    done = subprocess.run(
        [sys.executable, "-c", source], capture_output=True, text=True, timeout=60, check=False
    )
    assert done.returncode == 0, done.stderr


def test_no_other_array_library_is_imported():
    run("""
        trihip.testing.assert_matches(trihip.matmul(x, x, alpha=np.int8(1)), trihip.matmul, x, x)
        assert not {"torch", "cupy", "ml_dtypes"} & set(sys.modules)
    """)


def test_a_forked_child_and_its_own_child_can_call():
    run("""
        def work():
            assert trihip.triu(x).sum() == 6
            assert (trihip.matmul(np.ones((99, 99)), np.ones((99, 99))) == 99).all()

        work()
        in_child(lambda: (work(), in_child(work)))
        work()
    """)


def test_a_child_does_not_wait_for_a_call_that_only_its_parent_is_making():
    run("""
        out = np.zeros((512, 512), "float32")
        call = lambda: trihip.matmul(endless, endless.T, out=out)
        threading.Thread(target=call, daemon=True).start()
        time.sleep(0.5)
        in_child(lambda: trihip.tri(512, out=out))
        os._exit(0)
    """)


def test_a_forked_child_is_told_why_it_has_no_gpu(cupy):
    run("""
        import cupy
        on_gpu = cupy.ones((3, 3))
        out = trihip.triu(on_gpu)
        trihip.triu(on_gpu, out=out)

        def work():
            assert trihip.triu(x).sum() == 6
            try:
                trihip.triu(on_gpu, out=out)
            except RuntimeError as error:
                assert "forked" in str(error), error
            else:
                raise AssertionError("it was not refused")

        in_child(work)
    """)


@pytest.mark.parametrize(
    "call",
    [
        "trihip.matmul(endless, endless.T)",
        "trihip.matmul(endless, endless[0])",
        "trihip.matmul(z := np.broadcast_to(1j, endless.shape), z[0])",
        "trihip.inverse(np.broadcast_to(np.float32(1), (8000, 8000)), part=Lower())",
        "trihip.testing.compare(wide, trihip.matmul, wide[:, :512], wide)",
    ],
)
def test_ctrl_c_stops_a_long_call(call):
    run(f"""
        threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
        start = time.monotonic()
        try:
            {call}
        except KeyboardInterrupt:
            # Far over the usual wait, for a busy machine, and far under the call's own time.
            assert time.monotonic() - start < 30
        else:
            raise AssertionError("it finished")
        assert trihip.matmul(x, x).sum() == 27
    """)


def test_a_handler_that_does_not_raise_lets_the_call_go_on():
    run("""
        sums = []
        signal.signal(signal.SIGALRM, lambda *_: sums.append(trihip.triu(x).sum()))
        signal.setitimer(signal.ITIMER_REAL, 0.01, 0.1)
        assert (trihip.matmul(endless[:, :1000], endless.T[:1000]) == 1000).all()
        signal.setitimer(signal.ITIMER_REAL, 0)
        assert set(sums) == {6}
    """)
