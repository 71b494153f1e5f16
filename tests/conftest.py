import signal

import pytest
from hypothesis import settings

from centroidal import _kernels

# A process started in the background inherits an ignored SIGINT, and the tests of Ctrl-C would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(params=_kernels.SUPPORTED)
def isa(request):
    """Run the test once on each instruction set that this CPU has."""
    default = _kernels.isa
    _kernels.use(request.param)
    yield request.param
    _kernels.use(default)
