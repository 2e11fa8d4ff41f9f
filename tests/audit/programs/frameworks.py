"""Ordinary programs for `kernfit run` to watch: frameworks.py SCENE [--profile].

It prints a digest of its results. With --profile it also prints the kernels that PyTorch's profiler
counts. `serve` prints the nanoseconds of a step for each line of input, for the benchmark.
"""

import collections
import hashlib
import json
import os
import sys
import tempfile
import time

os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
os.environ.setdefault("XLA_FLAGS", "--xla_gpu_autotune_level=0 --xla_gpu_deterministic_ops=true")
os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
os.environ.setdefault("TORCHINDUCTOR_DETERMINISTIC", "1")

STEPS = 5


def trainer(model, inputs):
    import torch

    optimiser = torch.optim.AdamW(model.parameters(), lr=1e-3, capturable=True)

    def step():
        optimiser.zero_grad(set_to_none=False)
        loss = model(inputs).float().square().mean()
        loss.backward()
        optimiser.step()
        return loss

    return step


def transformer(batch=16):
    import torch

    torch.manual_seed(0)
    torch.use_deterministic_algorithms(True)
    torch.utils.deterministic.fill_uninitialized_memory = False
    layer = torch.nn.TransformerEncoderLayer(512, 8, 2048, dropout=0, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, 6).cuda().bfloat16()
    return trainer(model, torch.randn(batch, 256, 512).cuda().bfloat16())


def eager(batch=16):
    return transformer(batch), lambda loss: loss.detach().cpu().numpy()


def graphed():
    import torch

    step = transformer()
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        step()
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        loss = step()
    return graph.replay, lambda _: loss.detach().cpu().numpy()


def compiled():
    import torch

    torch.manual_seed(0)
    torch._inductor.config.triton.autotune_pointwise = False
    nn = torch.nn
    model = nn.Sequential(nn.Linear(512, 512), nn.GELU(), nn.Linear(512, 512)).cuda()
    step = trainer(torch.compile(model), torch.randn(256, 512).cuda())
    return step, lambda loss: loss.detach().cpu().numpy()


def llama_decode():
    import torch
    import transformers

    config = transformers.LlamaConfig(
        hidden_size=2048,
        intermediate_size=8192,
        num_hidden_layers=16,
        num_attention_heads=32,
        num_key_value_heads=8,
    )
    with torch.device("cuda"):
        model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).eval()
        prompt = torch.ones(1, 32, dtype=torch.long)
    torch.set_grad_enabled(False)
    cache = model(prompt, use_cache=True).past_key_values

    def step():
        token = model(prompt[:, :1], past_key_values=cache).logits.argmax(-1)
        cache.crop(-1)
        return token

    return step, lambda token: token.cpu().numpy()


def vit_training():
    import timm
    import torch

    with torch.device("cuda"):
        model = timm.create_model("vit_base_patch16_224").bfloat16()
        images = torch.randn(32, 3, 224, 224).bfloat16()
    return trainer(model, images), lambda loss: loss.detach().cpu().numpy()


def triton_matmul():
    global tl
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def matmul(a, b, c, n: tl.constexpr, tile: tl.constexpr):
        rows = tl.program_id(0) * tile + tl.arange(0, tile)[:, None]
        columns = tl.program_id(1) * tile + tl.arange(0, tile)[None, :]
        depth = tl.arange(0, 64)
        total = tl.zeros((tile, tile), tl.float32)
        for k in range(0, n, 64):
            left = tl.load(a + rows * n + k + depth[None, :])
            total += tl.dot(left, tl.load(b + (k + depth[:, None]) * n + columns))
        tl.store(c + rows * n + columns, total)

    torch.manual_seed(0)
    a, b = torch.randn(2, 1024, 1024).half().cuda()
    c = torch.zeros(2, 1024, 1024).cuda()

    def step():
        matmul[16, 16](a, b, c[0], 1024, 64, num_warps=4, num_stages=2)
        matmul[8, 8](a, b, c[1], 1024, 128, num_warps=8, num_stages=4)
        return c

    return step, lambda result: result.cpu().numpy()


def cupy_kernels():
    import cupy

    source = """extern "C" __global__ void reverse(float *x) {
        extern __shared__ float staged[];
        float *mine = x + blockIdx.x * blockDim.x;
        staged[threadIdx.x] = mine[threadIdx.x];
        __syncthreads();
        mine[threadIdx.x] = staged[blockDim.x - 1 - threadIdx.x];
    }"""
    reverse = cupy.RawKernel(source, "reverse")
    x = cupy.arange(128 * 128, dtype=cupy.float32).reshape(128, 128) / 1000

    def step():
        reverse((128,), (128,), (x,), shared_mem=16384)
        return (cupy.sin(x) @ x).sum(axis=0)

    return step, cupy.asnumpy


def jax_gradient():
    import jax
    import jax.numpy as jnp
    import numpy

    x = jnp.asarray(numpy.linspace(-1, 1, 512 * 512, dtype="float32").reshape(512, 512))
    gradient = jax.jit(jax.grad(lambda w: jax.nn.log_softmax(jnp.tanh(x @ w) @ w).var()))
    return lambda: gradient(x), numpy.asarray


SCENES = {
    "eager": eager,
    "eager-large": lambda: eager(160),
    "graph": graphed,
    "compile": compiled,
    "llama": llama_decode,
    "vit": vit_training,
    "triton": triton_matmul,
    "cupy": cupy_kernels,
    "jax": jax_gradient,
}


def digest(scene):
    step, fetch = scene()
    results = b"".join(fetch(step()).tobytes() for _ in range(STEPS))
    return {"digest": hashlib.sha256(results).hexdigest()}


def profile(scene):
    import torch

    torch.cuda.init()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        result = digest(scene)
    with tempfile.NamedTemporaryFile(suffix=".json") as file:
        profiler.export_chrome_trace(file.name)
        with open(file.name) as exported:
            events = json.load(exported)["traceEvents"]
    kernels = collections.Counter(e["name"] for e in events if e.get("cat") == "kernel")
    return {**result, "kernels": kernels}


def serve(scene, warm_steps):
    step, fetch = scene()

    def timed(steps):
        start = time.perf_counter_ns()
        for _ in range(steps):
            result = step()
        fetch(result)
        return (time.perf_counter_ns() - start) / steps

    timed(warm_steps)
    print(os.getpid(), flush=True)
    for line in sys.stdin:
        print(timed(int(line)), flush=True)


if __name__ == "__main__":
    chosen, mode = SCENES[sys.argv[1]], sys.argv[2:]
    print(json.dumps(profile(chosen) if mode == ["--profile"] else digest(chosen)))
