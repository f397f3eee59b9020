"""Has unittest report under a Python that is neither the system's nor a set-up's.

Such a Python, as from REFLEX_TOOLCHAINS, finds this on its PYTHONPATH. It may be of any version.
"""

import sys

if sys.version_info >= (3, 8):
    __import__("reflex_runners.on_import")
