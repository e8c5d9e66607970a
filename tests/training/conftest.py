import os

# The same arithmetic on every machine, and in the processes that tests start.
os.environ["ACCELERATE_MIXED_PRECISION"] = "no"
