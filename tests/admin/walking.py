"""Getting about the demo's admin in a browser, for the tests and the manual's screenshots."""

from datetime import UTC, datetime


class Walker:
    def __init__(self, demo, page):
        self.demo, self.page = demo, page
        self.began = f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S}"
        self.open("")
        page.locator("#id_username").fill("admin")
        page.locator("#id_password").fill(demo.password)
        self.press("Log in")

    def open(self, path):
        self.page.goto(f"{self.demo.url}/admin/recframework/{path}")

    def press(self, name):
        with self.page.expect_navigation():
            self.page.get_by_role("button", name=name, exact=True).first.click()

    def pick(self, field, text):
        """Choose from an autocomplete."""
        self.page.locator(f"#id_{field} + .select2").click()
        # Neither the focus nor the highlight can be relied on: the mouse may rest on an option.
        with self.page.expect_response(lambda response: f"term={text[0]}" in response.url):
            self.page.locator(".select2-container--open .select2-search__field").fill(text)
        self.page.locator(".loading-results").wait_for(state="detached")
        self.page.locator(".select2-results__option", has_text=text).first.click()

    def id_of(self, table, name):
        return self.demo.sql(f"SELECT id FROM recframework_{table} WHERE name = ?", name)[0][0]

    def sights(self):
        """The paths of pages that are worth looking at."""
        busiest = """
            SELECT {0} FROM recframework_interaction e
            JOIN recframework_visitor v ON v.id = visitor_id
            WHERE e.kind = 'purchase' AND v.kind = 'user' GROUP BY 1 ORDER BY count(*) DESC, 1
        """
        items = [pk for (pk,) in self.demo.sql(busiest.format("item_id"))]
        people = self.demo.sql(busiest.format("visitor_id"))
        (person,) = people[len(people) // 4]
        where = f"placement={self.id_of('placement', 'others-also-bought')}&items={items[0]}"
        return {
            "overview": "overview/",
            "preview": f"preview/?{where}&other={self.id_of('strategy', 'similar')}"
            f"&missing={items[-1]}",
            "person": f"visitor/{person}/change/",
        }
