import pytest

from tests.support.cli import ROOT


@pytest.fixture(scope="session")
def samples():
    """Result files by other people, which are not ours to ship."""
    folder = ROOT.parent / "shared/samples"
    if not folder.is_dir():
        pytest.skip("the folder of third-party sample files is not beside this checkout")
    return folder
