"""Making models. All but `adaptation`, `evaluation`, `fitting` and `settings` need torch.

`pretrain` is Algorithm 1 of the Watchog paper, and `semi_supervised` is Algorithm 2. `train` puts
a model together, and `loop` is the one loop that all of them run in.
"""
