"""Features, the model folder and the `Annotator`. Nothing here imports torch."""
