"""What sells: impressions, clicks, orders and revenue."""

from datetime import date, timedelta
from typing import Any

from django import forms
from django.http import HttpRequest
from django.utils import timezone
from django.utils.formats import date_format
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from recframework.admin.kit import charts
from recframework.admin.kit.base import Page, view
from recframework.admin.kit.parts import Notice, PageTable, figures, number, percent
from recframework.conf import setting
from recframework.models import Placement
from recframework.sales.report import Total, day_of, totals

DAYS, MOST_DAYS = 30, 366
MEASURES: dict[str, Any] = {
    "impressions": (gettext_lazy("Impressions"), number),
    "clicks": (gettext_lazy("Clicks"), number),
    "click_rate": (gettext_lazy("Click rate"), lambda share: percent(share, 1)),
    "orders": (gettext_lazy("Orders"), number),
    "revenue": (gettext_lazy("Revenue"), lambda amount: number(amount, 2)),
}


class PeriodForm(forms.Form):
    first = forms.DateField(label=gettext_lazy("From"), widget=forms.DateInput({"type": "date"}))
    last = forms.DateField(label=gettext_lazy("To"), widget=forms.DateInput({"type": "date"}))
    placement = forms.ModelChoiceField(
        Placement.objects.exclude(goal="audience"),
        required=False,
        to_field_name="name",
        label=gettext_lazy("Placement"),
        empty_label=gettext_lazy("All"),
    )

    def clean(self) -> None:
        first, last = self.cleaned_data.get("first"), self.cleaned_data.get("last")
        if first and last and not (first.year > 1970 and last.year < 9000):
            raise forms.ValidationError(_("Check the year."))
        if first and last and not 0 <= (last - first).days < MOST_DAYS:
            raise forms.ValidationError(_("Choose a period of 1 to %(n)s days.") % {"n": MOST_DAYS})


class SalesAdmin(Page):
    @view("", "view_dailycount")
    def changelist(self, request: HttpRequest) -> Any:
        today = day_of(timezone.now())
        period = {"first": str(today - timedelta(DAYS - 1)), "last": str(today)}
        form = PeriodForm(period | request.GET.dict())
        context = _report(**form.cleaned_data) if form.is_valid() else {}
        return self.page(request, "sales", _("What sells"), form=form, submit=_("Show"), **context)


def _report(first: date, last: date, placement: Placement | None) -> dict[str, Any]:
    def split(*by: str) -> list[Total]:
        if not placement:
            return totals(first, last, by)
        found = totals(first, last, tuple(dict.fromkeys((*by, "placement"))))
        return [total for total in found if total.placement == placement.name]

    if not (overall := split()):
        text = _(
            "Nothing was counted in this period. Counting needs tracking switched on, and "
            "recframework.urls among the site’s URLs."
        )
        return {"notices": [Notice(text, level="info")]}
    by_day = {total.day: total for total in split("day")}
    days = [first + timedelta(step) for step in range((last - first).days + 1)]
    drawn = []
    for name, (label, shown) in MEASURES.items():
        values = [getattr(by_day.get(day, Total()), name) for day in days]
        points = [(f"{date_format(d)}: {shown(v)}", v) for d, v in zip(days, values, strict=True)]
        if name != "clicks":
            chart = charts.columns(_("%(measure)s by day") % {"measure": label}, points)
            drawn.append({"title": label, "top": shown(max(values)), "chart": chart})
    note = _("A purchase is credited to the last click on that product within %(days)s days.")
    return {
        "tiles": [(label, shown(getattr(overall[0], n))) for n, (label, shown) in MEASURES.items()],
        "charts": drawn,
        "first": first,
        "last": last,
        "tables": [
            _table(
                _("Placement"),
                "placement",
                split("placement"),
                note % {"days": setting("CREDIT_DAYS")},
            ),
            _table(
                _("Strategy"), "strategy", split("strategy"), _("The one that found the product.")
            ),
            _table(_("Day"), "day", list(by_day.values())),
        ],
    }


def _table(title: str, by: str, found: list[Total], note: str = "") -> PageTable:
    order: Any = (
        (lambda t: t.day) if by == "day" else (lambda t: (t.revenue, t.clicks, t.impressions))
    )
    found = sorted(found, key=order, reverse=True)
    top = max(total.revenue for total in found)
    rows = [
        [
            getattr(total, by),
            *(shown(getattr(total, name)) for name, (_label, shown) in MEASURES.items()),
            charts.bar(total.revenue, top),
        ]
        for total in found
    ]
    columns = [title, *figures(*(label for label, _shown in MEASURES.values())), ""]
    return PageTable(_("By %(name)s") % {"name": title.lower()}, columns, rows, note)
