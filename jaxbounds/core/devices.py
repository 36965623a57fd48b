"""Chunks: many consecutive blocks of a run in one call, shared out over the devices of one or more hosts."""

import contextlib
import functools
import hashlib
import os
import weakref
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from .hosts import Hosts
from .samplers import Kernel
from .streams import Stream
from .tallies import Tally

UNDEFINED = (
    "on a simulated dataset, a loss, a risk or the statistic was NaN or infinite, "
    "or a loss was outside the declared loss_range"
)
_MOST_STEPS, _MOST_BUFFERED = 64, 2**22  # the whole buffer of numbers is copied to the host
_KEPT_KERNELS = 32  # a sweep cycles through some 20
# A chunk hides a call's overhead, which grows with the memory that it maps, yet lets Ctrl-C feel prompt.
_CHUNK_NS, _LONGEST_CHUNK_NS, _LEAST_STEPS = 2e7, 5e8, 8
_BYTES_PER_NS = 16  # generous working memory for each modelled nanosecond of a block
_CPU_OPTIONS = {
    "xla_cpu_use_fusion_emitters": False,  # the older code generator compiles faster, for the same speed
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner",  # every core already has a chunk of its own
}
_chosen: ContextVar[tuple[Sequence[Any] | None, Hosts | None]] = ContextVar("devices", default=(None, None))
_latest_placed: dict[tuple[int, NamedSharding], Kernel] = {}


@contextlib.contextmanager
def using_devices(devices: Sequence[Any] | None, hosts: Hosts | None = None) -> Iterator[None]:
    """Run on these local devices, or on all. With `hosts`, every one of them shares in every run."""
    token = _chosen.set((devices, hosts))
    try:
        yield
    finally:
        _chosen.reset(token)


class Job(eqx.Module):
    kernel: Kernel
    tally: Tally
    stream: Stream

    def row(self, high: Array, low: Array, limit: Array) -> Array:
        """How many of a block's datasets are accepted, up to `limit`, and then their tally.

        The count is NaN if the value of any of them is.
        """
        draws = self.kernel.draw(self.stream.block(high, low))
        accepted = lax.cond(
            limit < len(draws.accepted),
            lambda: draws.accepted & (lax.cumsum(draws.accepted.astype(jnp.uint32)) <= limit),
            lambda: draws.accepted,
        )
        ones = jnp.where(jnp.isnan(draws.value), jnp.float32(jnp.nan), jnp.float32(1))
        count = jnp.where(accepted, ones, 0).sum(keepdims=True)
        return jnp.concatenate([count, self.tally.row(draws._replace(accepted=accepted))])

    def fingerprint(self) -> str:
        """Of every table, edge and key that the rows depend on."""
        digest = hashlib.sha256()
        for leaf in jax.tree.leaves(self):
            digest.update(np.asarray(leaf).tobytes())
        return digest.hexdigest()[:32]


def chunk_rows(job: Job, order: Array, width: int) -> Array:
    """Rows of `steps` × `width` consecutive blocks, at the top of a buffer of fixed size."""
    high, low, steps, limit = order

    def row(offset: Array) -> Array:
        return job.row(high + (low + offset < low).astype(jnp.uint32), low + offset, limit)

    def advance(done: Array) -> Array:
        offsets = done * np.uint32(width) + lax.iota(jnp.uint32, width)
        return jax.vmap(row)(offsets) if width > 1 else row(offsets[0])[None]

    # Traced once, for both its shape and the loop.
    advance = jax.jit(advance)
    step = jax.eval_shape(advance, steps)
    buffer = jnp.zeros((np.clip(_MOST_BUFFERED // step.size, 1, _MOST_STEPS), *step.shape), jnp.float32)
    return lax.fori_loop(np.uint32(0), steps, lambda done, rows: rows.at[done].set(advance(done)), buffer)


@functools.cache
def _cpu_options() -> dict[str, Any]:
    """Those that this release of XLA has."""
    known = {}
    for name, value in _CPU_OPTIONS.items():
        with contextlib.suppress(jax.errors.JaxRuntimeError):
            jax.jit(lambda: (), compiler_options={name: value}).lower().compile()
            known[name] = value
    return known


@functools.lru_cache(_KEPT_KERNELS)
def _compiled(mesh: Mesh, width: int, shapes: Hashable) -> Callable[[Job, Any], Array]:
    """One function for each of a job's `shapes`, so that its code is freed when it leaves the cache."""

    def on_one_device(job: Job, orders: Array) -> Array:
        return chunk_rows(job, orders[0], width)[None]

    options = _cpu_options() if mesh.devices[0].platform == "cpu" else {}
    if mesh.size == 1:
        return jax.jit(on_one_device, compiler_options=options)
    # No collective: each device's rows go straight to the host, so calls may overlap in any order.
    whole, split = PartitionSpec(), PartitionSpec("devices")
    return jax.jit(
        jax.shard_map(on_one_device, mesh=mesh, in_specs=(whole, split), out_specs=split, check_vma=False),
        compiler_options=options,
    )


def _width(device: Any, block_ns: float) -> int:
    """How many blocks a device works on at once: one on a CPU, else what a sixteenth of its memory holds."""
    if device.platform == "cpu":
        return 1
    memory = (device.memory_stats() or {}).get("bytes_limit", 2**33)
    return 2 ** int(np.clip(np.log2(memory / 16 / (block_ns * _BYTES_PER_NS)), 0, 10))


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _placed(kernel: Kernel, sharding: NamedSharding) -> Kernel:
    """The kernel's tables on the devices. The latest copy is kept while its kernel lives: it can be large."""
    key = id(kernel), sharding
    if (placed := _latest_placed.get(key)) is None:
        _latest_placed.clear()
        placed = _latest_placed[key] = jax.device_put(kernel, sharding)
        weakref.finalize(kernel, _latest_placed.pop, key, None)
    return placed


def on_own_thread(function: Callable[..., Any], *arguments: Any) -> Any:
    """Out of reach of a caller's `jax.set_mesh`, which would clash with the mesh of a run."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


class ChunkRunner:
    """Runs a job's blocks by number. A block's row does not depend on where or beside what it ran.

    A chunk of `steps` × `step_blocks` consecutive blocks is cut into equal parts, one for each of `names`.
    """

    def __init__(self, job: Job, lanes: int, block_ns: float) -> None:
        devices, hosts = _chosen.get()
        devices = devices or jax.local_devices()
        self._hosts = hosts if hosts and hosts.count > 1 else None
        self.names = [f"process {each.process_index}, {each.platform} {each.id}" for each in devices]
        self._places, self._width = range(len(devices)), _width(devices[0], block_ns)
        self.threads = -(-_cores() // len(devices)) if devices[0].platform == "cpu" else 2
        if self._hosts:
            # Hosts may differ, and must still cut the run into the same chunks.
            offers = self._hosts.exchange(f"run {job.fingerprint()}", (self.names, self._width, self.threads))
            names, widths, threads = zip(*offers, strict=True)
            before = sum(map(len, names[: self._hosts.index]))
            self.names = [name for each in names for name in each]
            self._places, self._width = range(before, before + len(devices)), min(widths)
            self.threads = min(threads)
        mesh = Mesh(np.array(devices), ("devices",))
        leaves, structure = jax.tree.flatten(job)
        self._run, self._lanes = _compiled(mesh, self._width, (structure, *map(np.shape, leaves))), lanes
        everywhere = NamedSharding(mesh, PartitionSpec())
        self._job = Job(_placed(job.kernel, everywhere), *jax.device_put((job.tally, job.stream), everywhere))
        self._x64 = jax.enable_x64.value  # a caller's setting does not reach other threads
        self.step_blocks = len(self.names) * self._width
        chunk_ns = np.clip(_LEAST_STEPS * block_ns, _CHUNK_NS, _LONGEST_CHUNK_NS)
        # This empty chunk also compiles the kernel, or each thread would for itself.
        room = on_own_thread(self._buffers, 0, 0, lanes).shape[1]
        self.most_steps = int(np.clip(chunk_ns / block_ns, 1, room))

    def _buffers(self, first: int, steps: int, limit: int) -> Array:
        starts = (first + place * steps * self._width for place in self._places)
        orders = np.array([(*divmod(start, 2**32), steps, limit) for start in starts], np.uint32)
        with jax.enable_x64(self._x64):
            return self._run(self._job, orders)

    def local_rows(self, first: int, steps: int, limit: int | None = None) -> np.ndarray:
        """This host's part of the chunk that starts at block `first`. Call it from a thread of ours."""
        limit = self._lanes if limit is None else min(limit, self._lanes)
        rows = np.asarray(self._buffers(first, steps, limit))[:, :steps]
        return rows.reshape(-1, rows.shape[-1])

    def gathered(self, first: int, local_rows: np.ndarray) -> np.ndarray:
        """One row for each block of the chunk, from all hosts."""
        if not self._hosts:
            return local_rows
        parts = self._hosts.exchange(f"block {first}", local_rows.tobytes())
        return np.frombuffer(b"".join(parts), np.float32).reshape(-1, local_rows.shape[1])
