import pytest

from deploy.making import make


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """The folder of an installation. DESTDIR keeps it from touching the system's loader cache."""
    root = tmp_path_factory.mktemp("installed")
    make("install", f"DESTDIR={root}", "PREFIX=/opt/samepad")
    return root / "opt/samepad"
