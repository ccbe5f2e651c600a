"""The manual's Python examples run. `cargo test` compiles its Rust ones."""

import re
from pathlib import Path

import pytest
from conftest import load

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = {
    f"{page.name}-{number}": source
    for page in PAGES
    for number, source in enumerate(
        re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    )
}


def test_there_are_examples():
    assert len(EXAMPLES) >= 3


@pytest.mark.parametrize("name", EXAMPLES)
def test_example(name):
    code = compile(EXAMPLES[name], name, "exec")
    if "torch" in code.co_names:
        load("torch", "cuda" if '"cuda"' in EXAMPLES[name] else "cpu")
    exec(code, {})  # noqa: S102
