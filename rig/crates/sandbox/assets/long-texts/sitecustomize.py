"""Gives a Python agent the variables that were too long for the system to set."""

import os
from pathlib import Path

for name in os.environ["RIG_LONG_TEXTS"].split():
    os.environ[name] = Path(os.environ[f"{name}_FILE"]).read_bytes().decode()
    # Otherwise the agent could start no other program.
    os.unsetenv(name)
