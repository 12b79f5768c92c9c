import recframework as recs


@recs.register("store.Book")
class Books(recs.Catalog):
    def visible(self, queryset, request):
        return queryset


@recs.register("store.Sale")
class Sales(recs.Source):
    item, user, basket, timestamp = "book", "member", "receipt", "at"
