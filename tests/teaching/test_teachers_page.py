"""The autograder on the teachers' page, run as the page says, on a class's files."""

import re
import subprocess
import sys
from pathlib import Path

from student_engines import CLOSURES, SLOPES

PAGE = Path(__file__).parents[2] / "docs" / "teachers.md"


def test_the_autograder_marks_each_student_apart(tmp_path):
    [code] = re.findall(r"```python\n(import glob.*?)```", PAGE.read_text("utf-8"), re.S)
    (tmp_path / "test_marks.py").write_text(code)
    (tmp_path / "handed_in").mkdir()
    work = {"right": CLOSURES, "slip": CLOSURES.replace("+=", "="), "short": SLOPES, "typo": "def"}
    for name, source in work.items():
        (tmp_path / "handed_in" / f"{name}.py").write_text(source)
    command = [sys.executable, "-X", "utf8", "-m", "pytest", "test_marks.py"]
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8").stdout
    assert re.findall(r"FAILED .*?(\w+)\.py\]", printed) == ["short", "slip", "typo"]
    assert "1 passed" in printed
    assert "Write += where the rule has =" in printed and "Write __pow__, tanh" in printed
