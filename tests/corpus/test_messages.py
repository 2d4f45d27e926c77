"""A finding names the array, the index and the thread that the source implies."""

import pytest

from tests.corpus.kernels import named

PHRASES = {
    "writes_one_past_the_end": ["thread (36,0,0) of block (1,0,0) wrote y[100]", "100 elements"],
    "reads_before_the_start": ["thread (0,0,0)", "read x[-1]"],
    "tile_reads_past_matrix": ["of block (0,1,0) read A[81]", "9 x 9"],
    "vector_load_over_the_end": ["thread (25,0,0)", "x[102]"],
    "shared_overrun_into_neighbour": ["thread (63,0,0)", "first[64]"],
    "tile_indices_swapped": ["tile[8][7]", "8 x 16"],
    "dynamic_shared_too_small": ["thread (32,0,0)", "256 bytes"],
    "local_overrun_into_neighbour": ["low[4]"],
    "constant_overrun": ["taps[5]"],
    "vector_load_from_odd_row": ["thread (1,0,0)", "16 bytes at A[6]"],
    "race_in_one_round": ["held[40]", "written by thread (40,0,0)", "read by thread (5,0,0)"],
    "syncthreads_across_blocks": ["doubled[31]", "(31,0,0) of block (0,0,0)", "(0,0,0) of block (1,0,0)"],
    "flag_cleared_while_set": ["shared memory found", "thread (0,0,0)", "thread (50,0,0)"],
    "tail_of_tile_unset": ["thread (18,0,0)", "part[50]"],
    "halo_set_by_first_block": ["of block (1,0,0)", "window[0]"],
    "syncwarp_mask_too_short": ["lane 28", "0x0fffffff"],
    "too_much_shared_memory": ["57344", "49152"],
}


@pytest.mark.parametrize("name", PHRASES)
def test_message(bench, name):
    first = bench.examine(named(name)).findings[0]
    assert [phrase for phrase in PHRASES[name] if phrase not in first.message] == [], first.message
    assert first.hint
