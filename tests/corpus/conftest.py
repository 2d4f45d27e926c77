from contextlib import closing

import numpy as np
import pytest

from grader.judge.options import Options
from tests.corpus.bench import RECORDED, Bench


@pytest.fixture(scope="package")
def bench():
    with closing(Bench(Options(backend="emulator"))) as made:
        yield made


@pytest.fixture(scope="package")
def recorded():
    with np.load(RECORDED) as outputs:
        return dict(outputs)
