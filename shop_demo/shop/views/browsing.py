"""Finding products. Templates ask for recommendations; views only say what the visitor did."""

from typing import Any

from django.core.paginator import Paginator
from django.db.models import Avg, Count, OuterRef, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

import recframework as recs
from shop_demo.shop.forms import SearchForm
from shop_demo.shop.models import Category, Department, Product, Review, Wish
from shop_demo.shop.search import matching

PAGE_SIZE = 24
BEST = "Best for you"
ORDERS = {"Newest": "-added_at", "Lowest price": "price", "Highest price": "-price"}
FILTERS = ["kind", "genre", "language"]


def home(request: HttpRequest) -> HttpResponse:
    dearest = Product.objects.filter(category__department=OuterRef("pk")).order_by("-price")
    tiles = Department.objects.annotate(image=Subquery(dearest.values("image")[:1]))
    interests = [each for each in recs.interests(request) if each.attribute != "brand"]
    return render(request, "shop/home.html", {"tiles": tiles, "interests": interests})


def department(request: HttpRequest, slug: str) -> HttpResponse:
    department = get_object_or_404(Department, slug=slug)
    products = Product.objects.filter(category__department=department)
    context = {"department": department, "products": products, **listing(request, products)}
    return render(request, "shop/department.html", context)


def category(request: HttpRequest, slug: str) -> HttpResponse:
    category = get_object_or_404(Category, slug=slug)
    context = {"department": category.department, "category": category}
    context |= listing(request, Product.objects.filter(category=category))
    return render(request, "shop/department.html", context)


def search(request: HttpRequest) -> HttpResponse:
    form = SearchForm(request.GET)
    query = form.cleaned_data["q"] if form.is_valid() else ""
    products = Product.objects.none()
    if query:
        recs.track(request, None, "search", query=query)
        products = matching(query)
    return render(request, "shop/search.html", {"query": query, **listing(request, products)})


def product(request: HttpRequest, pk: int, slug: str) -> HttpResponse:
    product = get_object_or_404(Product.objects.select_related("category__department"), pk=pk)
    recs.track(request, product, "view")
    reviews = Review.objects.filter(product=product)
    context = {
        "product": product,
        "department": product.category.department,
        "rating": reviews.aggregate(average=Avg("stars"), count=Count("pk")),
        "review": reviews.filter(author=request.user.pk).first(),
        "wished": Wish.objects.filter(product=product, owner=request.user.pk).exists(),
    }
    return render(request, "shop/product.html", context)


def listing(request: HttpRequest, products: QuerySet[Product]) -> dict[str, Any]:
    """One page of products, narrowed and sorted as the query string says."""
    filters = []
    for field in FILTERS:
        present = products.exclude(**{field: ""}).values_list(field, flat=True)
        values = sorted(set(present))
        if (chosen := request.GET.get(field)) in values:
            products = products.filter(**{field: chosen})
        if len(values) > 1:
            filters.append({"name": field, "values": values, "chosen": chosen})
    sort = request.GET.get("sort", "")
    products = products.order_by(ORDERS.get(sort, "-added_at"), "pk")
    page = Paginator(products, PAGE_SIZE).get_page(request.GET.get("page"))
    cards = ((product, "") for product in page)
    if sort == BEST:
        offset = PAGE_SIZE * (page.number - 1)
        results = recs.rank(products, request=request, n=PAGE_SIZE, offset=offset)
        cards = ((result.object, result.reason) for result in results)
    return {
        "page": page,
        "cards": list(cards),
        "filters": filters,
        "orders": [*ORDERS, BEST],
        "is_narrowed": request.GET.keys() & {*FILTERS, "sort", "page"},
    }
