from tests.manual import examples

exec(examples("wagtail.md")[0])
