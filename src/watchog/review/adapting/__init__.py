"""Teaching a frozen model a few more labels, as `review` does. It needs no torch."""
