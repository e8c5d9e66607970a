"""Teaching a finished model a few more labels, in seconds and without torch.

The model stays frozen (`frozen`). A small `adapter` is fitted on top of it, to labels given for
some of a `pool` of tables, and `merge` writes that into the model's own weights. Both `review` and
`train --extend` work this way.
"""
