"""The collection's templates. They lay text out; their callers compute and quote it."""

from functools import cache

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from muster.paths import collection_root

NOTICE = "Written by Muster from config.yml. The next apply undoes edits made here."


@cache
def _environment() -> Environment:
    return Environment(
        loader=FileSystemLoader(collection_root() / "templates"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )


def fill(template: str, **values: object) -> str:
    return _environment().get_template(f"{template}.j2").render(notice=NOTICE, **values)
