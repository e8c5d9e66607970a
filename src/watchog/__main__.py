import sys

from watchog.cli.main import main

sys.exit(main())
