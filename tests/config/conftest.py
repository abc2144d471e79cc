import json

import pytest

from fastdatax.config.job import load_job


@pytest.fixture
def load(tmp_path):
    def load(definition, params=None, conf=None):
        path = tmp_path / "job.json"
        path.write_text(json.dumps(definition))
        return load_job(str(path), params or {}, conf and str(conf))

    return load
