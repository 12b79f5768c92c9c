PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PORT ?= 8000

.PHONY: schema demo demo-workers test test-slow lint bench

$(VENV)/.dev: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable ".[dev,als,embeddings]"
	touch $@

# The demo needs only the package itself. Skipping byte-compilation halves the wait.
$(VENV)/.base: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --no-compile --disable-pip-version-check --editable .
	touch $@

demo demo-workers: export DEMO_DIR ?= .demo/$(if $(DATA),retail,shop)
demo: $(VENV)/.base
	$(BIN)/python manage.py demo --port $(PORT) $(if $(DATA),--data "$(DATA)")

demo-workers: $(VENV)/.base
	$(BIN)/python manage.py demo_workers --port $(PORT) $(if $(DATA),--data "$(DATA)")

# A file's tests stay in one process, because they share costly fixtures.
PYTEST := PYTHONDONTWRITEBYTECODE= OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

test: $(VENV)/.dev
	$(PYTEST) -m "not slow" $(ARGS)

test-slow: $(VENV)/.dev
	$(PYTEST) -m slow $(ARGS)

bench: $(VENV)/.dev
	$(BIN)/python -m benchmarks $(ROWS) $(if $(DATA),--data "$(DATA)") $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m django makemigrations --check --dry-run --settings tests.settings

# Oscar and Wagtail get an environment of their own, and each site a process.
RECIPES ?= $(VENV)/recipes

.PHONY: test-recipes

$(RECIPES)/.ready: pyproject.toml
	test -x $(RECIPES)/bin/python || $(PYTHON) -m venv $(RECIPES)
	$(RECIPES)/bin/python -m pip install --quiet --editable ".[recipes]"
	touch $@

test-recipes: $(RECIPES)/.ready
	$(RECIPES)/bin/pytest --noconftest --no-migrations --ds tests.recipes.oscar_site.settings tests/recipes/oscar_site/recipe.py
	$(RECIPES)/bin/pytest --noconftest --no-migrations --ds tests.recipes.wagtail_site.settings tests/recipes/wagtail_site/recipe.py

schema: $(VENV)/.dev
	$(BIN)/python -m django shell --settings tests.settings -v0 -c "from recframework.api import schema; schema.write()"

# What shoppers read is marked with gettext_noop. Needs GNU gettext.
LOCALE := recframework/locale

.PHONY: messages

messages:
	find recframework plugins -name '*.py' | sort | xgettext --files-from=- --keyword --keyword=gettext_noop \
		--from-code=UTF-8 --no-location --no-wrap --package-name=recframework --output=$(LOCALE)/django.pot
	for po in $(LOCALE)/*/LC_MESSAGES/django.po; do \
		msgmerge --quiet --update --backup=off --no-wrap $$po $(LOCALE)/django.pot; \
		msgfmt --check-format --output-file=$${po%.po}.mo $$po; done
