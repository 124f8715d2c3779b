from lutsmith.cli import options
from lutsmith.cli.output import finish, table


def command(as_json: options.Json = False) -> None:
    """Tell which tools and extras are present, and how to get the others."""
    from lutsmith.workflows.doctor import doctor

    result = doctor()
    rows = [
        (
            "ok" if check.present else "BROKEN" if check.required else "absent",
            check.name,
            check.purpose,
            check.detail + (f": {check.remedy}" if check.remedy else ""),
        )
        for check in (*result.tools, *result.extras, *result.data)
    ]
    title = f"lutsmith {result.version} on Python {result.python}, with its cache in {result.cache}"
    finish(result, as_json, lambda: [title, "", *table(rows)])
