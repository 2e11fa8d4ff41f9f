import kernfit
import pytest


@pytest.fixture(autouse=True)
def gpu(tmp_path, monkeypatch):
    monkeypatch.setenv("KERNFIT_CACHE", str(tmp_path / "cache"))
    try:
        return kernfit.gpu()
    except kernfit.NoDriverError as error:
        pytest.skip(str(error))
