"""Opening a Hugging Face model by name or from a folder."""

from typing import Any

from watchog.errors import WatchogError


def load_pretrained(name: str) -> tuple[Any, Any]:
    """The tokeniser and the model."""
    from transformers import AutoModel, AutoTokenizer

    try:
        return AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name).eval()
    except (OSError, ValueError) as error:
        raise WatchogError(
            f"Cannot load {name}: it is neither a model folder nor a model that "
            "huggingface.co serves to this machine."
        ) from error
