"""Build every interface package that the tests use, so that none does so in its time limit."""

import tempfile
from pathlib import Path

from harness import ROOT, SHARED, use_interfaces
from test_docs import PAGES, Reader

for package in (ROOT / "sim", *ROOT.glob("test/interfaces/*"), SHARED / "interfaces/nav2_msgs"):
    if package.is_dir():
        use_interfaces(package)

# A reader builds the packages that its page spells out.
for page in PAGES:
    with tempfile.TemporaryDirectory() as folder:
        Reader(page, Path(folder))
