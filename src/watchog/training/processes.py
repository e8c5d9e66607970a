"""The devices and processes of a run, as `accelerate launch` set them up."""

import os
from collections.abc import Sequence
from typing import TypeVar

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs, PartialState
from accelerate.utils import gather_object
from torch import Tensor

Item = TypeVar("Item")


def start_accelerator() -> Accelerator:
    """Train in bfloat16 where it is native, unless `accelerate launch` says otherwise."""
    if torch.cuda.is_available():
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_native = torch.cpu.get_capabilities().get("avx512_bf16", False)
    precision = os.environ.get("ACCELERATE_MIXED_PRECISION", "bf16" if is_native else "no")
    # A batch can lack a task, and sparse tables keep themselves in step.
    parallel = DistributedDataParallelKwargs(find_unused_parameters=True, broadcast_buffers=False)
    return Accelerator(
        mixed_precision=precision, cpu=not torch.cuda.is_available(), kwargs_handlers=[parallel]
    )


def this_process() -> PartialState:
    return PartialState(cpu=not torch.cuda.is_available())


def own_share[Item](items: Sequence[Item]) -> Sequence[Item]:
    """This process's part of a batch. It may be empty."""
    process = this_process()
    return items[process.process_index :: process.num_processes]


def from_all_processes(rows: Tensor) -> Tensor:
    """Every process's rows, joined. Gradients flow to this process's own."""
    process = this_process()
    if process.num_processes == 1:
        return rows
    parts = [part.to(rows.device) for part in gather_object([rows.detach().cpu()])]
    parts[process.process_index] = rows
    return torch.cat(parts)
