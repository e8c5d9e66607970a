"""Running an exported network."""

from typing import Any

import onnxruntime
from numpy.typing import NDArray


class Graph:
    def __init__(self, content: bytes, threads: int | None) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or 0
        # Runs alternate with numpy's work, from which spinning threads would take a core.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # Shapes differ from run to run, so there is no pattern to plan memory by.
        options.enable_mem_pattern = False
        # On a CPU, that fused kernel is slower than the sum and the norm that it replaces.
        self._session = onnxruntime.InferenceSession(
            content, options, ["CPUExecutionProvider"], disabled_optimizers=["SkipLayerNormFusion"]
        )
        self._input_names = [each.name for each in self._session.get_inputs()]

    def __call__(self, **inputs: NDArray[Any]) -> list[NDArray[Any]]:
        # Export drops an input that a network's settings leave unused.
        return list(self._session.run(None, {name: inputs[name] for name in self._input_names}))
