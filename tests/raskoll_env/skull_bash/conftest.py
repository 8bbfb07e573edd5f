import pytest

from tests.raskoll_env.skull_bash.helpers import LEAGUE, PIT_BRAWL


@pytest.fixture(params=[PIT_BRAWL, LEAGUE], ids=lambda edition: edition.name)
def edition(request):
    return request.param
