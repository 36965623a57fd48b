import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxbounds import InputError
from jaxbounds.core.streams import Stream, threefry


def test_threefry_matches_jax():
    key = jax.random.key(2024)
    first, second = threefry(
        np.asarray(jax.random.key_data(key)), np.zeros(9, np.uint32), np.arange(9, dtype=np.uint32)
    )
    np.testing.assert_array_equal(np.stack([first, second], 1), jax.random.key_data(jax.random.split(key, 9)))


@pytest.mark.parametrize("shape", [(101, 33), (3, 5)])
def test_words_are_the_pairs_of_the_primitive_in_order(shape):
    stream, size = Stream.of(3), shape[0] * shape[1]
    pairs = np.stack(stream.few_pairs(1, 1, size), axis=-1)
    np.testing.assert_array_equal(jax.jit(lambda: stream.words(1, *shape))().ravel(), pairs.ravel()[:size])


def test_seeds_use_all_64_bits_and_match_jax_keys():
    assert Stream.of(2**32 + 5).key.tolist() != Stream.of(5).key.tolist()
    for key in (jax.random.key(5), jax.random.PRNGKey(5), np.int64(5), jnp.int32(5)):
        assert Stream.of(key).key.tolist() == Stream.of(5).key.tolist()
    assert jax.jit(lambda key: Stream.of(key).key)(jax.random.key(5)).tolist() == Stream.of(5).key.tolist()


def test_children_blocks_and_purposes_share_no_words():
    root = Stream.of(0)
    blocks = [root.block(jnp.uint32(high), jnp.uint32(low)) for high in (0, 1) for low in (0, 3)]
    streams = [root.child(3), root.child(4), Stream.of(jax.random.split(jax.random.key(0))[0]), *blocks]
    pairs = np.array([stream.few_pairs(purpose, 4, 8) for stream in streams for purpose in (0, 1)], np.uint64)
    assert len(np.unique(pairs[:, 0] << 32 | pairs[:, 1])) == pairs[:, 0].size


@pytest.mark.parametrize("key", [-1, 2**64, 0.5, "0", None, True])
def test_bad_keys_are_named(key):
    with pytest.raises(InputError, match="key"):
        Stream.of(key)
