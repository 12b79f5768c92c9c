from django.apps import apps
from django.contrib import admin
from django.urls import include, path

from benchmarks.site import views

urlpatterns = [
    path("products/<int:pk>/<slug:slug>/", views.product_page, name="product"),
    path("admin/", admin.site.urls),
]
if apps.is_installed("recframework"):
    urlpatterns.append(path("recs/", include("recframework.urls")))
