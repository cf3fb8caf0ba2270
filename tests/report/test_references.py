import re

from docs import references
from nightcal.config import Config, Section


def test_the_reference_pages_are_current():
    for path, text in references.pages().items():
        assert path.read_text(encoding="utf-8") == text, "Run `python docs/references.py`."


def test_every_config_key_is_in_the_reference():
    page = references.config_page()
    sections = [Config, *Section.__subclasses__()]
    for name in {name for section in sections for name in section.model_fields}:
        assert re.search(rf"[`.]{name}[`.\[]", page), name
