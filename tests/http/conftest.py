import signal

import pytest

from support.server import Server

# Under nohup a server would inherit an ignored SIGHUP, and rightly go on ignoring it.
signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.fixture(scope="session")
def server():
    with Server() as running:
        yield running
