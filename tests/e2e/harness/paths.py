import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("DELTAQ_BUILD", ROOT / "build" / "release")).resolve()
TEST_SCHEMAS = ROOT / "tests" / "e2e" / "schemas"
RECORD_SCHEMAS = ROOT / "schemas" / "records"
