"""Choosing a device. A GPU is stood in for, so these pass with or without one."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import jax
import numpy as np
import pytest

from conation import InputError
from conation.core import compiling, devices
from conation.core.compiling import compiled
from conation.core.devices import current_device, device_name, running_on

CUDA_PLUGIN = SimpleNamespace(value="jax_plugins.xla_cuda13")


@pytest.fixture
def gpu(monkeypatch):
    found = {"cpu": jax.devices("cpu"), "gpu": [SimpleNamespace(platform="gpu")]}
    monkeypatch.setattr(jax, "devices", found.get)
    return found["gpu"][0]


def test_the_device_holds_in_worker_threads_and_is_restored(gpu):
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(current_device).result().platform == "cpu"
        with pytest.raises(ZeroDivisionError), running_on("GPU"):
            with running_on("cpu"):
                assert pool.submit(current_device).result().platform == "cpu"
            assert pool.submit(current_device).result() is gpu
            raise ZeroDivisionError
        assert pool.submit(current_device).result().platform == "cpu"


def test_a_gpu_gets_float64_and_no_single_kernel(gpu, monkeypatch):
    asked = []
    on_cpu = jax.default_device(jax.devices("cpu")[0])
    monkeypatch.setattr(jax, "default_device", lambda device: asked.append(device) or on_cpu)
    monkeypatch.setattr(compiling, "_as_one_kernel", lambda function: lambda *_: pytest.fail())
    with running_on("gpu"):
        found = compiled(lambda structure, values: values + 1e-12)(0, np.ones(1))
    assert found.tolist() == [1 + 1e-12]
    assert asked == [gpu]


def test_an_unknown_device_is_refused():
    with pytest.raises(InputError, match=r"device 'tpu'.*cpu, gpu"), running_on("tpu"):
        pass


@pytest.mark.parametrize(
    ("system", "platforms", "plugins", "message"),
    [
        ("linux", None, [], r'no CUDA plugin.*pip install "jax\[cuda13\]=='),
        ("linux", "cuda,cpu", [], "no CUDA plugin"),
        ("linux", None, [CUDA_PLUGIN], r"has a GPU plugin.*\(driver too old\).*nvidia-smi"),
        ("linux", "cpu", [CUDA_PLUGIN], "JAX_PLATFORMS is 'cpu'"),
        ("darwin", None, [], "Metal.*float64"),
    ],
)
def test_with_no_gpu_the_refusal_says_why(system, platforms, plugins, message, monkeypatch):
    def fail(name):
        raise RuntimeError("driver too old.")

    config = SimpleNamespace(values={"jax_platforms": platforms})
    monkeypatch.setattr(devices, "jax", SimpleNamespace(devices=fail, config=config, __version__=1))
    monkeypatch.setattr(devices, "sys", SimpleNamespace(platform=system))
    monkeypatch.setattr(devices, "entry_points", lambda group: plugins)
    with pytest.raises(InputError, match=f"{message}.*to use the CPU"), running_on("gpu"):
        pass
    assert device_name() == "cpu"
