"""The rules of the conformance check. Each docstring is the advice shown when it is broken."""

import json
from collections.abc import Callable, Iterator
from dataclasses import fields, is_dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from recframework.core.blend import Blend
from recframework.core.goals import Goal
from recframework.sdk.dataset import Ask, Dataset
from recframework.sdk.plugin import Combiner, Examples, Extractor, Node, Recommender
from recframework.sdk.testing.asking import answer, explained, worded
from recframework.sdk.testing.shops import Shop, history, shop
from recframework.sdk.vectors import vectorise

ROWS = 8  # questions in a block
NEWCOMER = {"(new)": {"title": "Unheard-of novelty", "unseen attribute": "unseen value"}}


class Broken(Exception):
    pass


def parameters_round_trip(plugin: Any, data: Shop) -> None:
    """Parameters are stored as JSON and read back. Use numbers, strings, booleans and `Literal`
    choices, with defaults that their own limits allow."""
    stored = json.loads(plugin.params.model_dump_json())
    _require(type(plugin)(**stored).params == plugin.params, f"{stored} came back different")


def storable_state(plugin: Any, data: Shop) -> None:
    """State is stored without pickle. Return a dict of NumPy arrays (of numbers or strings) and
    sparse matrices from `fit`."""
    state = _fit(plugin, data)
    _require(isinstance(state, dict), f"fit returned {type(state).__name__}, not a dict")
    for name, value in state.items():
        plain = sp.issparse(value) or not np.asarray(value).dtype.hasobject
        _require(isinstance(name, str) and plain, f"state[{name!r}] holds Python objects")


def valid_scores(plugin: Recommender, data: Shop) -> None:
    """Return finite numbers, a row for each question and a column for each of `ask.candidates`.
    Keep what `fit` learns in the state, not on `self`: another process does the scoring."""
    _output(plugin, data)


def valid_vectors(plugin: Extractor, data: Shop) -> None:
    """Return finite numbers, a row for each item and a column for each of `features`. Keep what
    `fit` learns in the state, not on `self`."""
    _output(plugin, data)


def input_unchanged(plugin: Any, data: Shop) -> None:
    """Strategies share the data, the state and the questions. Copy an array before you change
    it: `a = a * 2`, not `a *= 2`."""
    asks = _asks(plugin, data) if isinstance(plugin, Recommender) else []
    for rows in (data.people, data.orders, *(ask.history for ask in asks)):
        _ = rows.weights, rows.liked, rows.touched, rows.ratings  # cached, and so shared too
    before = dict(_contents("data", data))
    state = _fit(plugin, data)
    before |= dict(_contents("state", state)) | dict(_contents("ask", dict(enumerate(asks))))
    for ask in asks:
        plugin.score(data, state, ask)
    if isinstance(plugin, Extractor):
        plugin.transform(data.items, state)
    after = dict(_contents("data", data))
    after |= dict(_contents("state", state)) | dict(_contents("ask", dict(enumerate(asks))))
    for name, content in before.items():
        _require(after.get(name) == content, f"it changed {name}")


def same_answer_twice(plugin: Any, data: Shop) -> None:
    """The same data must give the same lists. Seed anything random, as in
    `np.random.default_rng(0)`, and do not read the clock."""
    _same(_output(plugin, data), _output(plugin, replace(data)), "a second run")


def small_shops(plugin: Any, data: Shop) -> None:
    """A new site has no items, one item, or no history. Guard divisions, and give `max` and
    `min` an `initial` value."""
    for name, small in {
        "no items": shop(),
        "one item": shop("pot"),
        "one purchase": shop(people={"one": "pot"}),
        "equal ratings": shop(people={"one": {"pot": 4, "cup": 4}, "two": {"pot": 4}}),
        "no history": replace(data, events=data.events[:0]),
    }.items():
        try:
            _output(plugin, small)
        except Exception as error:
            raise Broken(f"in a shop with {name}, {type(error).__name__}: {error}") from error


def any_batch(plugin: Recommender, data: Shop) -> None:
    """A score must depend only on its own history and candidate, since the engine chooses the
    blocks. Do not scale by a maximum, a sum or a rank taken over the block."""
    state = plugin.fit(data)
    for ask in _asks(plugin, data):
        whole = answer(plugin, data, state, ask)
        for row in range(len(ask)):
            people = None if ask.people is None else ask.people[[row]]
            alone = replace(ask, history=ask.history[[row]], people=people)
            _same(whole[[row]], answer(plugin, data, state, alone), "one question alone")
        for some in (ask.candidates[1::2], ask.candidates[-2:-1]):
            fewer = answer(plugin, data, state, replace(ask, candidates=some))
            _same(whole[:, some], fewer, "asking about fewer candidates")


def no_person_in_state(plugin: Recommender, data: Shop) -> None:
    """State outlives a person's erasure and knows no new visitor. Keep only what is about items,
    and work a person out from `ask.history` or `data.people` when scoring."""
    others = replace(data, events=data.events[data.events.person < len(data.people) - 1])
    fewer = plugin.fit(others)
    for name, value in plugin.fit(data).items():
        sizes = zip(np.shape(value), np.shape(fewer.get(name, ())), strict=False)
        by_person = (len(data.people), len(others.people)) in sizes
        _require(not by_person, f"state[{name!r}] has an entry for each person")


def unknown_people(plugin: Recommender, data: Shop) -> None:
    """A new visitor is in no build and may have done nothing yet. Read `ask.history`, and allow
    for an empty row and for `ask.people` being None."""
    keys = data.items.keys
    visitors = history(data, [], keys[-1:], dict.fromkeys(keys[:2], "dislike"), keys)
    state = plugin.fit(data)
    for goal in _goals(plugin):
        answer(plugin, data, state, Ask(visitors, np.arange(len(keys)), goal))


def unknown_items(plugin: Any, data: Shop) -> None:
    """Extractors, and recommenders with `new_items = True`, get items that `fit` never saw. Read
    their features from the items given, not from an array made in `fit`."""
    if isinstance(plugin, Extractor):
        state = _fit(plugin, data)
        known = _vectors(plugin, data, state)
        _same(known, _vectors(plugin, data.adding(NEWCOMER), state)[:-1], "adding an item")
    elif plugin.new_items:
        state, larger = plugin.fit(data), data.adding(NEWCOMER)
        for ask in _asks(plugin, larger):
            answer(plugin, larger, state, ask)


def previous_state(plugin: Extractor, data: Shop) -> None:
    """`previous` may only save work. Check that what you take from it is still true."""
    edited = replace(data.items, titles=data.items.titles[::-1], texts=data.items.texts[::-1])
    state = plugin.fit(data.items, plugin.fit(edited, {}))
    _same(_output(plugin, data), _vectors(plugin, data, state), "an earlier state")


def keeps_its_word(plugin: Recommender, data: Shop) -> None:
    """With `goals = {Goal.POPULAR}` everyone gets the same answer. With `shortlist = True` a pair
    on `ask.shortlist` gets the score that it would get without one."""
    state = plugin.fit(data)
    for ask in _asks(plugin, data):
        whole = answer(plugin, data, state, ask)
        if plugin.goals == {Goal.POPULAR}:
            _same(whole, whole[:1].repeat(len(ask), axis=0), "another history")
        if plugin.shortlist:
            listed = np.random.default_rng(0).random(whole.shape) < 0.4
            short = replace(ask, shortlist=sp.csr_array(listed, dtype=np.float32))
            _same(whole[listed], answer(plugin, data, state, short)[listed], "a shortlist")


def sound_reasons(plugin: Recommender, data: Shop) -> None:
    """`explain` returns one `sdk.Reason` for each result, naming only real items and nothing
    from `data.items.private`. `describe` returns an `sdk.Node` or None."""
    state, items = plugin.fit(data), data.items
    secrets = {v for name in items.private for vs in items.categories.get(name, []) for v in vs}
    for ask in _asks(plugin, data):
        rows, results = np.nonzero(answer(plugin, data, state, ask) > 0)
        for reason in explained(plugin, data, state, ask, rows, results):
            said = worded(reason._replace(item=-1), data)
            _require(not any(s in said for s in secrets), f"{said!r} shows a private attribute")
        drawn = plugin.describe(data, state, ask.history[:1])
        _require(isinstance(drawn, Node | None), f"describe returned {type(drawn).__name__}")


def sound_blends(plugin: Combiner, data: Shop) -> None:
    """`fixed` and `learn` return an `sdk.Blend` of the signals that they were given, with finite
    weights, and the same one each time."""
    shares = np.random.default_rng(0).random((2, 200, 20), np.float32)
    wanted = np.eye(20, dtype=np.float32)[shares[0].argmax(axis=1)]
    examples = Examples(["a", "b"], shares, np.ones_like(wanted), wanted)
    makers: list[Callable[[], Blend]] = [lambda: plugin.fixed({"a": 1.0, "b": 0.5})]
    if plugin.learns:
        makers.append(lambda: plugin.learn(examples))
    for make in makers:
        blend = make()
        _require(isinstance(blend, Blend), f"{blend!r:.80} is not an sdk.Blend")
        _require(set(blend.signals) <= {"a", "b"}, f"unknown signals in {blend.signals}")
        _require(np.isfinite([weights for _, weights in blend.weights]).all(), "NaN in the blend")
        _require(blend == make(), "a second blend was different")


_EVERY = [input_unchanged, same_answer_twice, small_shops, unknown_items]
RULES: dict[type, list[Any]] = {
    Recommender: [
        *(parameters_round_trip, storable_state, valid_scores, *_EVERY, any_batch),
        *(no_person_in_state, unknown_people, keeps_its_word, sound_reasons),
    ],
    Extractor: [parameters_round_trip, storable_state, valid_vectors, *_EVERY, previous_state],
    Combiner: [parameters_round_trip, sound_blends],
}


def _require(condition: Any, otherwise: str) -> None:
    if not condition:
        raise Broken(otherwise)


def _same(first: np.ndarray, second: np.ndarray, change: str) -> None:
    _require(first.shape == second.shape, f"{change} turned {first.shape} into {second.shape}")
    gap = np.abs(first - second).max(initial=0)
    _require(gap <= 1e-4 * np.abs(first).max(initial=1e-3), f"{change} moved a value by {gap:.3g}")


def _fit(plugin: Any, data: Dataset) -> Any:
    return plugin.fit(data.items, {}) if isinstance(plugin, Extractor) else plugin.fit(data)


def _output(plugin: Any, data: Dataset) -> np.ndarray:
    """All that a plugin makes of a shop, fitted by one new instance and used by another."""
    fitter, user = (type(plugin)(**dict(plugin.params)) for _ in range(2))
    state = _fit(fitter, data)
    if isinstance(user, Extractor):
        return _vectors(user, data, state)
    return np.vstack([answer(user, data, state, ask) for ask in _asks(user, data)])


def _vectors(plugin: Extractor, data: Dataset, state: Any) -> np.ndarray:
    return vectorise(data.items, [(plugin, state, 1.0)]).vectors.toarray()


def _goals(plugin: Recommender) -> list[Goal]:
    return sorted(plugin.goals) or [Goal.PERSONAL]


def _asks(plugin: Recommender, data: Dataset) -> list[Ask]:
    """A block of the questions that the engine asks, for each of the plugin's goals."""
    keys, everything = data.items.keys, np.arange(len(data.items))
    people = np.arange(min(len(data.people), ROWS))
    items = history(data, *([key] for key in keys[:ROWS]), keys[:3])
    return [
        Ask(items, everything, goal)
        if goal.about_items or not len(people)
        else Ask(data.people[people], everything, goal, people=people)
        for goal in _goals(plugin)
    ]


def _contents(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Each array or plain value inside, by its path, in a form that `==` compares."""
    if is_dataclass(value):
        hidden = {f.name for f in fields(value) if not f.init} | {"fitted"}
        value = {key: part for key, part in vars(value).items() if key not in hidden}
    if isinstance(value, dict):
        for key, part in value.items():
            yield from _contents(f"{name}.{key}", part)
    elif sp.issparse(value):
        yield name, value.toarray().tobytes()
    else:
        yield name, value.tobytes() if isinstance(value, np.ndarray) else repr(value)
