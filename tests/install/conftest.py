import pytest
from support.toolchain import BUILD, CMAKE, run


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """An installation that has since been moved, so that no path in it can be absolute."""
    folder = tmp_path_factory.mktemp("prefix")
    run(CMAKE, "--install", BUILD, "--prefix", folder / "installed")
    return (folder / "installed").rename(folder / "moved")
