import sys

from siteanalysis.command import main

sys.exit(main())
