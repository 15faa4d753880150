import importlib.util

import pytest


@pytest.fixture
def load(tmp_path):
    """Imports a module with the given source, as text or as bytes."""

    def load(source):
        path = tmp_path / "written.py"
        path.write_bytes(source if isinstance(source, bytes) else source.encode())
        spec = importlib.util.spec_from_file_location("written", path)
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module

    return load
