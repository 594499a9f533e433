import os
from pathlib import Path

import pytest
import torch
from hypothesis import settings

settings.register_profile("quick", max_examples=30, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    os.environ["GRAPHWARD_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def fixed_seed():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def real_data():
    """The folder of real datasets. Tests that ask for it are skipped without it."""
    folder = Path(os.environ.get("GRAPHWARD_DATA", "missing"))
    if not (folder / "Cora").is_dir():
        pytest.skip("set GRAPHWARD_DATA to a folder with the real datasets")
    return folder.resolve()
