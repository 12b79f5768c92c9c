"""What an import tells the person who runs it."""

from itertools import islice

from recframework.db.bulk import Counts
from recframework.files.errors import quote
from recframework.files.layout import ColumnLayout
from recframework.files.options import Options
from recframework.files.report import ImportReport


def describe_columns(layout: ColumnLayout) -> str:
    table = layout.table
    names = [quote(name)[1:-1] for name in table.header]
    width = max(len(names[index]) for index in layout.notes)
    place = f", column names on line {table.header_line}" if table.header_line else ""
    lines = [f"Format: {table.reading.name}{place}."]
    lines += [f"  {names[i]:{width}}  {', '.join(layout.notes[i])}" for i in sorted(layout.notes)]
    if unused := [name for index, name in enumerate(names) if name and index not in layout.notes]:
        lines.append(f"  Not used: {', '.join(unused)}")
    return "\n".join(lines)


def describe_problems(report: ImportReport) -> str:
    lines = [f"{report.refused:,} of {report.rows:,} rows refused:", *report.problems]
    if more := report.refused - len(report.problems):
        lines.append(f"and {more:,} more")
    return "\n  ".join(lines)


def describe_outcome(report: ImportReport, options: Options) -> str:
    rows = {"read": report.rows, **report.left_out, "refused": report.refused}
    lines = [f"Rows: {_listed(rows)}.", f"Items: {_counted(report.items)}."]
    if report.hosted:
        lines.append(f"  {report.hosted:,} more are the site's own, and stay as it describes them.")
    if report.strangers:
        lines.append(
            f"  {len(report.strangers):,} of the added are not in the catalogue "
            f"({', '.join(map(quote, report.strangers[:5]))}). Their history is kept, but they "
            "are not recommended until a file of items lists them."
        )
    if report.shared:
        lines.append(
            f"  {len(report.shared):,} keys belong to several products "
            f"({', '.join(map(quote, report.shared[:5]))}). History that names one counts for the "
            "product whose own key it is, or else for the first that is available."
        )
    if report.apart:
        lines.append(
            f"  {len(report.apart):,} variants are stored as items of their own "
            f"({', '.join(map(quote, report.apart[:5]))}), and keep their history. To count it for "
            "their products, delete those items in the admin and load the history again."
        )
    if report.renamed:
        pairs = (f"{quote(old)} to {quote(new)}" for old, new in islice(report.renamed.items(), 5))
        lines.append(f"  {len(report.renamed):,} are renamed ({', '.join(pairs)}).")
    if report.moved:
        lines.append(f"  {report.moved:,} interactions follow their variants to other products.")
    if report.events:
        lines.append(f"Interactions: {_counted(report.events)}.")
        lines.append(f"  Rows by kind: {_listed(report.kinds)}.")
    if report.withdrawn:
        lines.append(
            f"  {report.withdrawn:,} from earlier files removed: cancelled, returned or moved."
        )
    if report.refused and options.skip_bad:
        lines.append(describe_problems(report))
        if not options.dry_run:
            lines.append(f"They are in {options.skip_bad}.")
    lines.append(
        "Dry run: nothing was written."
        if options.dry_run
        else "Loaded. The next recs_build will use it."
    )
    return "\n".join(lines)


def _counted(counts: Counts) -> str:
    erased = (
        f", {counts.erased:,} left out as erased or opted-out people's" if counts.erased else ""
    )
    return (
        f"{counts.added:,} added, {counts.changed:,} changed, "
        f"{counts.unchanged:,} already stored or repeated{erased}"
    )


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count) or "none"
