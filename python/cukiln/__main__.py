import sys

from cukiln.cli import main

sys.exit(main())
