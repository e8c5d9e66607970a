"""How the built-in model is made: its vocabulary, its training data and its card."""
