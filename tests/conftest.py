import os

import pytest
from hypothesis import HealthCheck, Phase, settings
from support import Shell, validate_params

from xformcli.params import dump

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("EXAMPLES", 60)),
    # Shrinking a failure can take minutes, so it is left for when more examples are asked for.
    phases=list(Phase) if "EXAMPLES" in os.environ else [Phase.explicit, Phase.generate],
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def shell(tmp_path):
    """Runs the real command in a scratch folder."""
    return Shell(tmp_path)


@pytest.fixture(autouse=True, scope="session")
def params_written_in_this_process_follow_the_schema():
    to_bytes = dump.to_bytes
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dump, "to_bytes", lambda params: validate_params(to_bytes(params)))
        yield
