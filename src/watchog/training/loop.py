"""The one training loop, for every objective and encoder, on one process or several."""

import logging
import math
import os
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs, GradScalerKwargs, PartialState
from accelerate.utils import broadcast_object_list, gather_object
from torch import Tensor, nn

from watchog.training.checkpoint import Checkpoint
from watchog.training.networks.sparse import SparseTable
from watchog.training.settings import LoopSettings

logger = logging.getLogger(__name__)

_WARM_UP_SHARE = 0.05
_WIDE_DAMPING = 0.3
_EMBEDDING_DAMPING = 1.0
_FIRST_LOSS_SCALE = 64.0
"""For float16. Losses are sums, so torch's 65,536 would lose a run's first steps to overflow."""


class Objective(nn.Module, ABC):
    """What to learn. A round is the work between two reports, validations and checkpoints."""

    name: str
    n_rounds: int
    steps_per_round: int
    first_full_round = 0
    """Patience runs from here: earlier rounds train on only part of the objective."""
    starts_trained = False
    """Whether the weights that it starts with are kept unless a round does better."""

    @abstractmethod
    def batches(self, round_: int) -> Iterator[Any]:
        """This process's share of each of the round's batches. They depend on the round alone."""

    @abstractmethod
    def forward(self, batch: Any) -> Tensor:
        """The batch's loss, summed over its examples."""

    def validation_loss(self) -> float | None:
        """The round with the least is kept. None if there is nothing to validate on."""
        return None


@dataclass
class _Progress:
    next_round: int = 0
    best_round: int = -1
    best_loss: float = math.inf

    def improves(self, loss: float | None) -> bool:
        """Take note of the validation loss after the last round, and say if it is the best."""
        if loss is None or not loss <= self.best_loss:
            return False
        self.best_round, self.best_loss = self.next_round - 1, loss
        return True


def fit(objective: Objective, settings: LoopSettings, checkpoint: Checkpoint | None) -> None:
    """Train `objective`, and leave it on the CPU with the weights of its best round."""
    accelerator = start_accelerator()
    model = accelerator.prepare(objective)
    optimiser = accelerator.prepare(_optimiser(objective, settings))
    progress, best = _Progress(), dict[str, Tensor]()
    if checkpoint and (saved := from_main_process(lambda: checkpoint.load(objective.name))):
        progress, best = _Progress(**saved[1]), _restore(saved[0], objective, optimiser)
    elif objective.starts_trained and progress.improves(_validate(objective)):
        _copy_weights(objective, best)
    started = saved_at = time.monotonic()
    first_round = progress.next_round

    for round_ in range(first_round, objective.n_rounds):
        rounds_waited = round_ - 1 - max(progress.best_round, objective.first_full_round)
        if best and rounds_waited >= settings.patience:
            break
        torch.manual_seed(hash((settings.seed, round_, accelerator.process_index)) % 2**63)
        model.train()
        total = torch.zeros((), device=accelerator.device)
        for step, batch in enumerate(objective.batches(round_)):
            loss = model(batch)
            total += loss.detach()
            done = (round_ + (step + 0.5) / objective.steps_per_round) / objective.n_rounds
            rate = min(done / _WARM_UP_SHARE, 1 - done)
            _step(loss, objective, accelerator, optimiser, settings, rate)

        validation_loss = _validate(objective)
        progress.next_round = round_ + 1
        if progress.improves(validation_loss):
            _copy_weights(objective, best)
        if accelerator.is_main_process:
            pace = (time.monotonic() - started) / (round_ + 1 - first_round)
            mean_loss = total.item() / objective.steps_per_round
            _report(objective, round_, mean_loss, validation_loss, pace)
            if checkpoint and time.monotonic() - saved_at >= settings.checkpoint_seconds:
                checkpoint.save(
                    objective.name, _state(objective, optimiser, best), asdict(progress)
                )
                saved_at = time.monotonic()
    if best:
        objective.load_state_dict(best)
    accelerator.unwrap_model(model, keep_fp32_wrapper=False).cpu().eval()


@torch.no_grad()
def _validate(objective: Objective) -> float | None:
    """One process judges for all. If rounding made one stop alone, the rest would wait for ever."""
    return from_main_process(objective.eval().validation_loss)


def _copy_weights(objective: Objective, copies: dict[str, Tensor]) -> None:
    """In place where it can be: new memory for a wide table costs more than the copying."""
    for name, value in objective.state_dict().items():
        copies[name] = copies[name].copy_(value) if name in copies else value.clone()


def _optimiser(objective: Objective, settings: LoopSettings) -> torch.optim.Optimizer:
    by_rate: dict[float, list[Tensor]] = defaultdict(list)
    for name, parameter in objective.named_parameters():
        rate = settings.transformer_rate if "encoder.model." in name else settings.learning_rate
        by_rate[rate].append(parameter)
    groups = [{"params": parameters, "peak": rate} for rate, parameters in by_rate.items()]
    return torch.optim.AdamW(
        groups, weight_decay=settings.weight_decay, betas=(0.9, 0.99), fused=True
    )


def _step(
    loss: Tensor,
    objective: Objective,
    accelerator: Accelerator,
    optimiser: torch.optim.Optimizer,
    settings: LoopSettings,
    rate: float,
) -> None:
    """Back-propagate, and update the weights at `rate` times their peak learning rates."""
    # The processes' gradients are averaged, where their losses are parts of one sum.
    accelerator.backward(loss * accelerator.num_processes)
    accelerator.unscale_gradients()
    # Losses are sums, so this nearly always binds, and every batch has an equal say.
    nn.utils.clip_grad_norm_(objective.parameters(), 1.0, foreach=True)
    # Sparse tables are outside the optimiser, so their gradients are still scaled.
    loss_scale = accelerator.scaler.get_scale() if accelerator.scaler else 1
    loss_scale *= accelerator.num_processes
    for name, module in objective.named_modules():
        if isinstance(module, SparseTable) and ".wide." in name:
            module.step(settings.wide_rate * rate, _WIDE_DAMPING, loss_scale)
        elif isinstance(module, SparseTable):
            module.step(settings.embedding_rate * rate, _EMBEDDING_DAMPING, loss_scale)
    for group in optimiser.param_groups:
        group["lr"] = group["peak"] * rate
    optimiser.step()
    optimiser.zero_grad()


def _report(
    objective: Objective, round_: int, loss: float, validation_loss: float | None, pace: float
) -> None:
    minutes, seconds = divmod(round(pace * (objective.n_rounds - round_ - 1)), 60)
    validation = "" if validation_loss is None else f", validation loss {validation_loss:.3f}"
    logger.info(
        f"{objective.name} {round_ + 1}/{objective.n_rounds}: "
        f"batch loss {loss:.1f}{validation}, {minutes}:{seconds:02} left"
    )


def _state(
    objective: Objective, optimiser: torch.optim.Optimizer, best: dict[str, Tensor]
) -> dict[str, Tensor]:
    tensors = {f"weights/{name}": value for name, value in objective.state_dict().items()}
    tensors |= {f"best/{name}": value for name, value in best.items()}
    for index, moments in optimiser.state_dict()["state"].items():
        tensors |= {f"{index}/{name}": value for name, value in moments.items()}
    return tensors


def _restore(
    tensors: dict[str, Tensor], objective: Objective, optimiser: torch.optim.Optimizer
) -> dict[str, Tensor]:
    """The inverse of `_state`. Returns the best weights so far."""
    parts: dict[str, dict[str, Tensor]] = {"best": {}}
    for key, value in tensors.items():
        part, name = key.split("/")
        parts.setdefault(part, {})[name] = value
    objective.load_state_dict(parts.pop("weights"))
    best = parts.pop("best")
    moments = {int(index): state for index, state in parts.items()}
    optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
    return best


def start_accelerator() -> Accelerator:
    """Train in bfloat16 where it is native, unless `accelerate launch` says otherwise."""
    if torch.cuda.is_available():
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_native = torch.cpu.get_capabilities().get("avx512_bf16", False)
    precision = os.environ.get("ACCELERATE_MIXED_PRECISION", "bf16" if is_native else "no")
    # A batch can lack a task, and sparse tables keep themselves in step.
    parallel = DistributedDataParallelKwargs(find_unused_parameters=True, broadcast_buffers=False)
    handlers = [parallel, GradScalerKwargs(init_scale=_FIRST_LOSS_SCALE)]
    return Accelerator(
        mixed_precision=precision, cpu=not torch.cuda.is_available(), kwargs_handlers=handlers
    )


def this_process() -> PartialState:
    return PartialState(cpu=not torch.cuda.is_available())


def own_share[Item](items: Sequence[Item]) -> Sequence[Item]:
    """This process's part of a batch. It may be empty."""
    process = this_process()
    return items[process.process_index :: process.num_processes]


def from_main_process[Value](find: Callable[[], Value]) -> Value:
    """What the main process finds. The others wait for it, and do not look."""
    found: list[Value] = broadcast_object_list([find() if this_process().is_main_process else None])
    return found[0]


def from_all_processes(rows: Tensor) -> Tensor:
    """Every process's rows, joined. Gradients flow to this process's own."""
    process = this_process()
    if process.num_processes == 1:
        return rows
    parts = [part.to(rows.device) for part in gather_object([rows.detach().cpu()])]
    parts[process.process_index] = rows
    return torch.cat(parts)
