"""Items, interactions, lists and audiences as rows, read a page at a time."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import starmap, tee
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef
from django.utils import timezone

import recframework as recs
from recframework import db
from recframework.core.keys import digest, make_ref, split_ref
from recframework.files import exact
from recframework.files.catalogue import records_of
from recframework.files.errors import InvalidFile
from recframework.files.formats import EXACT
from recframework.files.history import person_name
from recframework.files.layout import DESCRIBING, ITEM_FIELDS
from recframework.files.tables import plain
from recframework.files.writers import csv_lines, json_lines
from recframework.hosts import registry
from recframework.hosts.handles import email_of, named
from recframework.hosts.identity import ANONYMOUS, SESSION
from recframework.hosts.products import ids_by_key
from recframework.hosts.reach import reachable
from recframework.ingest.items import ItemRecord
from recframework.models import Attribute, Facet, Interaction, Item, OtherKey, Visitor
from recframework.serving import config as configuration
from recframework.serving.batches import Batches, Job
from recframework.serving.config import Config, Slot
from recframework.serving.question import Question
from recframework.serving.results import Results
from recframework.widgets.mailing import BATCH


class Export(NamedTuple):
    header: Sequence[str]
    rows: Iterable[Sequence[Any]]
    records: Iterable[dict[str, Any]] | None = None  # where JSON can say more than the rows

    def as_csv(self, bom: bool = True) -> Iterator[str]:
        return csv_lines(self.header, self.rows, bom=bom)

    def as_json_lines(self) -> Iterator[str]:
        flat = (dict(zip(self.header, row, strict=True)) for row in self.rows)
        return json_lines(flat if self.records is None else self.records)


def item_name(catalog: str, key: str) -> str:
    """Keys of different namespaces must stay apart in one column: `shop.product:42`, but `42`."""
    return make_ref(catalog, key) if catalog else key


def items() -> Export:
    # Not DISTINCT, which on MariaDB takes `Colour` and `colour` for one.
    names = sorted({name for page in db.pages(Attribute.objects.all(), "name") for _, name in page})
    private = Facet.private_names()

    def row(record: ItemRecord) -> list[Any]:
        cells: dict[str, list[Any]] = {name: [] for name in names}
        for name, text, _, number in record.attributes:
            cells.setdefault(name, []).append((text, text if number is None else number))
        return [
            item_name(record.catalog, record.key),
            *(getattr(record, name) for name in DESCRIBING),
            record.available and not record.retired,
            *(
                found[0][1] if len(found) == 1 else "|".join(text for text, _ in found)
                for found in (cells[name] for name in names)
            ),
        ]

    def exactly() -> Iterator[dict[str, Any]]:
        variants: dict[int, list[str]] = defaultdict(list)
        for page in db.pages(OtherKey.objects.filter(item__catalog=""), "item__digest", "key"):
            for _, item, key in page:
                variants[item].append(key)
        for r in _records():
            yield exact.dump(item_name(r.catalog, r.key), r, private, variants.get(r.digest, []))

    return Export(
        [*ITEM_FIELDS, *(f"{n} (attribute)" if plain(n) in ITEM_FIELDS else n for n in names)],
        map(row, _records()),
        exactly(),
    )


def _records() -> Iterator[ItemRecord]:
    for page in db.pages(Item.objects.counted(), size=db.IN_LIMIT):
        found = Item.objects.filter(pk__in=[pk for (pk,) in page]).order_by("pk")
        for record in records_of(list(found)):
            record.created_at = _zoned(record.created_at)
            yield record


def interactions() -> Export:
    """History without that of the site's anonymous browsers, or of anyone who opted out."""
    columns = ["user", "item", "kind", "timestamp", "value", "amount", "query", "basket"]
    events = Interaction.objects.counted()
    events = events.exclude(visitor__kind=ANONYMOUS).exclude(visitor__opted_out=True)
    names = ("visitor__kind", "visitor__key", "item__catalog", "item__key", "kind", "at")
    sessions = ["session"] * Visitor.objects.filter(kind=SESSION).exists()

    def rows() -> Iterator[tuple[list[Any], float | None]]:
        for page in db.pages(events, *names, *columns[4:], "quantity", size=10_000):
            for _, namespace, key, catalog, item, kind, at, *rest, quantity in page:
                rest += [key if namespace == SESSION else ""] * len(sessions)
                user = "" if namespace in (None, SESSION) else person_name(namespace, key)
                yield [user, item_name(catalog, item or ""), kind, _zoned(at), *rest], quantity

    def exactly(row: list[Any], quantity: float | None) -> dict[str, Any]:
        counted = {"quantity": quantity} if quantity else {}  # against which a return is weighed
        return {EXACT: 1} | dict(zip(header, row, strict=True)) | counted

    header = [*columns, *sessions]
    return Export(header, (row for row, _ in rows()), starmap(exactly, rows()))


def lists(
    placements: Sequence[str] = (), n: int | None = None, base_url: str = "", sending: bool = False
) -> Export:
    """Lists as a visitor would be served them now, after rules, visibility and fallbacks. The
    last two options are those of a mailing, and add what it shows."""
    config = configuration.current()
    known = {name: s for name, s in config.placements.items() if s.goal.is_served}
    if unknown := [name for name in placements if name not in known]:
        raise InvalidFile(f"No placement is named {unknown[0]!r}. Known: {', '.join(known)}.")
    if not config.manifest and any(known[name].goal.is_built for name in placements or known):
        raise InvalidFile("No lists are published yet. Run recs_build.")
    if sending and not (
        base_url and len(placements) == 1 and known[placements[0]].goal.is_personal
    ):
        raise InvalidFile("--sending needs --base-url and one personal --placement.")
    live = db.pages(Item.objects.counted().filter(retired=False), "catalog", "object_id", "key")
    names = {make_ref(c, pk): item_name(c, key) for page in live for _, c, pk, key in page}

    def rows() -> Iterator[list[Any]]:
        for placement in placements or known:
            for about, user, results in _lists(config, known[placement], n, base_url, sending):
                for place, r in enumerate(results, 1):
                    result = [names.get(r.ref, r.ref), r.title, float(r.score), r.strategy]
                    shown = [r.link, r.image, r.price] if base_url else []
                    asked = [results.scope, names.get(about, about), user]
                    yield [placement, *asked, place, *result, r.reason, *shown]

    header = "placement scope for_item for_user rank item title score strategy reason"
    header += " link image price" * bool(base_url)
    return Export(header.split(), rows())


def _lists(
    config: Config, slot: Slot, n: int | None, base_url: str, sending: bool
) -> Iterator[tuple[str, str, Results]]:
    """Each list, after the item or the person that it is for."""
    if slot.goal.is_personal:
        people, users = tee(_people())
        found = recs.recommend_many(
            slot.placement.name,
            (user for _, user in users),
            n=n,
            base_url=base_url,
            sending=sending,
        )
        yield from (("", name, own) for (name, _), (_, own) in zip(people, found, strict=True))
        return
    batches, length = Batches(), n or slot.placement.length
    for questions in db.chunks(_questions(slot, config.scopes), BATCH):
        rankings = batches.rank(config, [Job(slot, each, None, length) for each in questions])
        for question, ranking in zip(questions, rankings, strict=True):
            results = Results.of(ranking, slot.placement.name, "")
            results.scope = question.scope
            for result in results:
                result.base_url = base_url
            yield "".join(question.items), "", results


def _people() -> Iterator[tuple[str, Any]]:
    """Those who have a history and may be written to, each after their name in a file."""
    active = Visitor.objects.filter(Exists(Interaction.reports.filter(visitor=OuterRef("pk"))))
    for page in db.pages(active, size=db.IN_LIMIT):
        for _, (key, obj) in sorted(reachable([pk for (pk,) in page]).items()):
            yield person_name(*named(key, obj)), obj or key


def _questions(slot: Slot, scopes: list[str]) -> Iterator[Question]:
    if slot.goal.is_constant:
        yield from (Question(scope=scope) for scope in scopes)
        return
    groups = {label for label, catalog in registry.catalogs.items() if catalog.members}
    live = (
        Item.objects.counted()
        .filter(retired=False)
        .exclude(catalog__in=groups - {*slot.placement.catalogs})
    )
    for page in db.pages(live, "catalog", "object_id", "scope", "other_scopes"):
        for _, catalog, object_id, first, others in page:
            refs = [make_ref(catalog, object_id)]
            yield from (Question(refs, scope=s, exclude=refs) for s in (first, *(others or ())))


def audiences(keys: Sequence[str], m: int = 100) -> Export:
    found = {key: _find_item(key) for key in keys}

    def rows() -> Iterator[list[Any]]:
        for key, item in found.items():
            for place, member in enumerate(recs.audience(item, m), 1):
                user = person_name(*named(member.key, member.user))
                email = email_of(member.user) or ""
                yield [key, place, user, email, float(member.score), member.reason]

    return Export(["item", "rank", "user", "email", "score", "reason"], rows())


def _find_item(name: str) -> Item:
    items = Item.objects.counted()
    item = items.filter(pk__in=ids_by_key([name]).values()).first()
    if not (item := item or items.filter(digest=digest(*split_ref(name))).first()):
        raise InvalidFile(f"No item has the key {name!r}. Name a site's own like shop.product:42.")
    return item


def _zoned(at: datetime | None) -> datetime | None:
    return at.replace(tzinfo=timezone.get_default_timezone()) if at and not at.tzinfo else at
