"""Opening a Hugging Face model by name or from a folder."""

from typing import Any

from watchog.errors import WatchogError


def load_pretrained(name: str) -> tuple[Any, Any]:
    """The tokeniser and the model."""
    from transformers import AutoConfig, AutoModel, AutoTokenizer

    try:
        config = AutoConfig.from_pretrained(name)
        # With dropout on its weights, attention cannot use the CPU's fused kernel.
        config.attention_probs_dropout_prob = 0.0
        model = AutoModel.from_pretrained(name, config=config)
        return AutoTokenizer.from_pretrained(name), model.eval()
    except (OSError, ValueError) as error:
        raise WatchogError(
            f"Cannot load {name}: it is neither a model folder nor a model that "
            "huggingface.co serves to this machine."
        ) from error
