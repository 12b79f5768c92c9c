from tests.manual import examples

exec(examples("oscar.md")[0])
