"""The sampler and real-time chunking, on a distribution whose exact denoiser is known."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from predimem.policy import flow, history_baselines

ROWS = 8
WAYS = torch.tensor([-1.0, 1.0])[:, None, None] * torch.linspace(0.5, 1, ROWS)[:, None]  # left or right


def exact(noisy, time):
    time = time[:, None]
    distances = (noisy[:, None] - (1 - time[..., None, None]) * WAYS).square().sum((2, 3))
    return torch.einsum("bw,wrj->brj", (-distances / (2 * time**2)).softmax(1), WAYS)


def noise(count=200):
    return torch.randn(count, ROWS, 1, generator=torch.Generator().manual_seed(0))


def test_samples_take_one_way_or_the_other_and_not_their_mean():
    samples = flow.sample(exact, noise())
    assert ((samples[:, None] - WAYS).abs().amax((2, 3)).amin(1) < 0.05).float().mean() > 0.95
    assert 0.35 < (samples[:, -1] > 0).float().mean() < 0.65


@pytest.mark.parametrize("way", [0, 1])
def test_a_guided_chunk_goes_on_the_way_that_the_last_one_began(way):
    samples = flow.sample(exact, flow.TEMPERATURE * noise(), (WAYS[way][None], flow.prefix_weights(ROWS, 2, 4)))
    assert (samples[:, -1] * WAYS[way, -1] > 0).float().mean() > 0.95  # a row that no guidance reaches


def test_the_loss_is_least_for_the_exact_denoiser():
    chunks, times = WAYS[torch.arange(200) % 2], torch.linspace(0, 1, 200)
    rivals = exact, lambda noisy, _: noisy, lambda noisy, _: 0 * noisy, lambda *given: 1.3 * exact(*given)
    best, *others = (flow.flow_loss(denoise, chunks, noise(), times) for denoise in rivals)
    assert best < min(others)


@given(st.integers(2, 60), st.integers(0, 70), st.integers(0, 60))
def test_guidance_is_whole_during_the_delay_and_ends_with_the_last_chunk(rows, frozen, known):
    weights = flow.prefix_weights(rows, frozen, known)
    assert torch.allclose(weights[: min(frozen, known)], torch.tensor(1.0))
    assert not weights[known:].any()
    assert (weights.diff() <= 0).all()


@given(st.integers(0, history_baselines.TOKENS - 1))
def test_a_full_token_memory_merges_its_most_alike_neighbours(at):
    bank, times = torch.eye(history_baselines.TOKENS + 1), torch.arange(history_baselines.TOKENS + 1.0)
    bank[at + 1] = bank[at]
    merged, then = history_baselines.consolidated(bank, times)
    assert torch.equal(merged, bank[torch.arange(len(bank)) != at])
    assert then[at] == at + 0.5
