import pytest


@pytest.fixture(autouse=True)
def cache(tmp_path_factory):
    """An interrupted search leaves its runs in the user's cache, and no test may find another's."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(folder := tmp_path_factory.mktemp("cache")))
        yield folder
