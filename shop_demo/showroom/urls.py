from django.urls import path

from shop_demo.showroom import views

urlpatterns = [
    path("shoppers/", views.shoppers, name="shoppers"),
    path("shoppers/<slug:slug>/", views.become, name="become"),
    path("merchandiser/", views.become_merchandiser, name="become-merchandiser"),
    path("compare/", views.compare, name="compare"),
    path("launch/", views.launch, name="launch"),
]
