"""Pieces of PTX that Hopper's forms share."""

from typing import Any

from forms import Form
from operands import THREADS

CLUSTER_SYNC = "barrier.cluster.arrive; barrier.cluster.wait;"
COMPLETE = "mbarrier::complete_tx::bytes"
LEADER = ".reg .pred leader; setp.eq.u32 leader, thread, 0;"
# Words count up from these, so that a result says where it came from.
GLOBAL_MARK, SHARED_MARK = 0x11220000, 0x77660000


def clustered(
    name: str, results: list[str], sources: list[str], code: str, blocks: int = 2, **more: Any
) -> Form:
    """No block leaves while another may still reach into its shared memory."""
    shape = (blocks, 1, 1)
    return Form(name, results, sources, f"{code} {CLUSTER_SYNC}", grid=shape, cluster=shape, **more)


def wait(barrier: str, phase: object = 0, how: str = "try_wait.parity") -> str:
    """Traps rather than hang."""
    return f"""{{ .reg .pred over; .reg .b32 tries; mov.u32 tries, 0;
        AGAIN: add.u32 tries, tries, 1; setp.gt.u32 over, tries, 100000; @over trap;
        mbarrier.{how}.shared::cta.b64 over, [{barrier}], {phase}; @!over bra AGAIN; }}"""


def own_word(space: str) -> str:
    """Declares `place`, the thread's word of the tile or of the scratch memory."""
    if space == "global":
        return ".reg .b64 place; mad.wide.u32 place, thread, 4, scratch;"
    return ".reg .b32 place; mov.u32 place, tile; mad.lo.u32 place, thread, 4, place;"


def count_up(space: str, size: int, first: object) -> str:
    step = f"add.u32 word, word, {THREADS};"
    stores = (f"st.{space}.b32 [place+{at}], word; {step}" for at in range(0, size, 4 * THREADS))
    return f"{{ {own_word(space)} add.u32 word, thread, {first}; {' '.join(stores)} }}"


def read_back(space: str, words: int) -> str:
    loads = (f"ld.volatile.{space}.b32 d{i}, [place+{4 * THREADS * i}];" for i in range(words))
    return f"{{ {own_word(space)} {' '.join(loads)} }}"
