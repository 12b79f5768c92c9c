from django.contrib.auth.views import LoginView, LogoutView
from django.urls import path

from shop_demo.shop.views import account, browsing, buying, opinions

urlpatterns = [
    path("", browsing.home, name="home"),
    path("departments/<slug:slug>/", browsing.department, name="department"),
    path("categories/<slug:slug>/", browsing.category, name="category"),
    path("search/", browsing.search, name="search"),
    path("products/<int:pk>/<slug:slug>/", browsing.product, name="product"),
    path("cart/", buying.cart, name="cart"),
    path("cart/add/<int:pk>/", buying.add, name="add"),
    path("cart/change/<int:pk>/", buying.change, name="change"),
    path("checkout/", buying.checkout, name="checkout"),
    path("checkout/thanks/", buying.thanks, name="thanks"),
    path("wish-list/", opinions.wish_list, name="wish-list"),
    path("wish/<int:pk>/", opinions.wish, name="wish"),
    path("rate/<int:pk>/", opinions.rate, name="rate"),
    path("dismiss/<int:pk>/", opinions.dismiss, name="dismiss"),
    path("you/", account.you, name="you"),
    path("you/forget/", account.forget, name="forget"),
    path("sign-up/", account.sign_up, name="sign-up"),
    path("login/", LoginView.as_view(template_name="shop/login.html"), name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
]
