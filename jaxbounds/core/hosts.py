"""Several processes that work on one job, joined by `jax.distributed`.

All that passes between them goes through the coordinator's key-value store. No collective runs, so the
coordinator's is the only socket that this code listens on, and CPUs, GPUs and TPUs take the same path.
"""

import contextlib
import itertools
import threading
import time
from collections.abc import Iterator
from typing import Any

import jax
import msgspec
from jax._src import distributed  # JAX has no public handle on the coordinator's store

from .arguments import whole
from .defaults import DEFAULT_PATIENCE
from .errors import InputError

_BEAT_SECONDS = 0.5
_LEFT = "left"
_jobs = itertools.count()


class HostLost(RuntimeError):
    """Another process died, stopped, or fell out of step."""

    def __init__(self, message: str, silent: bool = False) -> None:
        super().__init__(message)
        self.silent = silent  # then `jax.distributed.shutdown` would wait for it in vain


def join(address: str, processes: int | None, process_id: int | None, patience: int) -> int:
    """Start `jax.distributed`, with process 0 listening on `address` only. Returns this process's number."""
    host, _, port = address.rpartition(":")
    if not host or not port.isdecimal() or not 0 < int(port) < 2**16:
        raise InputError(f"coordinator must be HOST:PORT, got {address!r}")
    if (processes is None) != (process_id is None):
        raise InputError("give both --processes and --process-id, or neither to take them from the cluster")
    if processes is not None:
        whole("process-id", process_id, 0, whole("processes", processes, 1, 2**16) - 1)
    # Gloo would listen on whatever address the host's name has, and the other service takes over SIGTERM.
    jax.config.update("jax_cpu_collectives_implementation", None)
    jax.config.update("jax_enable_preemption_service", False)
    try:
        jax.distributed.initialize(
            address,
            processes,
            process_id,
            coordinator_bind_address=address,
            cluster_detection_method=None if processes is None else "deactivate",
            # JAX aborts every process when its own heartbeat fails. Ours is heard only at an exchange, so a
            # process gets an hour to finish what it is doing alone, notice, and save.
            heartbeat_timeout_seconds=patience + 3600,
        )
    except ValueError as error:
        raise InputError(f"cannot join the other processes: {error}") from None
    return distributed.global_state.process_id


class Hosts:
    """This process among the others. Every process must make the same exchanges in the same order."""

    def __init__(self, patience: float) -> None:
        state = distributed.global_state
        self.index, self.count = state.process_id, state.num_processes
        self._client: Any = state.client
        self._prefix, self._patience, self._turn = f"jaxbounds/{next(_jobs)}", patience, 0

    def exchange(self, subject: str, message: Any) -> list[Any]:
        """Every process's message, by process."""
        if self.count == 1:
            return [message]
        self._turn += 1
        try:
            mine = msgspec.msgpack.encode((subject, message))
            self._client.key_value_set_bytes(self._key(self._turn, self.index), mine)
            letters = [msgspec.msgpack.decode(self._receive(sender)) for sender in range(self.count)]
            # All have sent this turn's message, so all have read the last one's.
            self._client.key_value_delete(self._key(self._turn - 1, self.index))
        except jax.errors.JaxRuntimeError as error:
            raise HostLost("lost process 0, the coordinator", silent=True) from error
        for sender, (theirs, _) in enumerate(letters):
            if theirs != subject:
                raise HostLost(f"process {sender} is out of step: it is at {theirs}, this one at {subject}")
        return [message for _, message in letters]

    def _key(self, topic: int | str, process: int) -> str:
        return f"{self._prefix}/{topic}/{process}"

    def _read(self, key: str, milliseconds: int) -> bytes | None:
        try:
            return self._client.blocking_key_value_get_bytes(key, milliseconds)
        except jax.errors.JaxRuntimeError as error:
            if "DEADLINE_EXCEEDED" not in str(error):
                raise
            return None

    def _receive(self, sender: int) -> bytes:
        """Waits for as long as the sender's heart beats, in steps that let signals through."""
        last_beat, heard = None, time.monotonic()
        while (letter := self._read(self._key(self._turn, sender), 500)) is None:
            if last_beat == _LEFT.encode():
                raise HostLost(f"process {sender} has stopped")
            beat = self._read(self._key("beat", sender), 100) or last_beat
            if beat != last_beat:
                last_beat, heard = beat, time.monotonic()
            elif time.monotonic() - heard > self._patience:
                raise HostLost(f"lost process {sender}: no sign of life for {self._patience:g} s", True)
        return letter

    def beat_until(self, stop: threading.Event) -> None:
        def say(word: object) -> None:
            key = self._key("beat", self.index)
            self._client.key_value_set_bytes(key, str(word).encode(), allow_overwrite=True)

        with contextlib.suppress(jax.errors.JaxRuntimeError):  # the next exchange reports it
            for beat in itertools.count():
                say(beat)
                if stop.wait(_BEAT_SECONDS):
                    return say(_LEFT)


@contextlib.contextmanager
def together(patience: float = DEFAULT_PATIENCE) -> Iterator[Hosts]:
    """The processes of `jax.distributed`, or this one alone if it was not started."""
    hosts, stop = Hosts(patience), threading.Event()
    if hosts.count == 1:
        yield hosts
        return
    heart = threading.Thread(target=hosts.beat_until, args=(stop,), daemon=True)
    heart.start()
    try:
        yield hosts
    finally:
        stop.set()
        heart.join(patience)
