"""`python -m lutsmith`."""

import sys

from lutsmith.cli import main

sys.exit(main())
