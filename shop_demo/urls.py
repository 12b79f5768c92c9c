from django.conf import settings
from django.contrib import admin
from django.contrib.staticfiles import views as staticfiles
from django.urls import include, path
from django.views import static

urlpatterns = [
    path("", include("shop_demo.shop.urls")),
    path("recs/", include("recframework.urls")),
    path("admin/", admin.site.urls),
    # For the demo only: one-click logins, and files that a web server would serve.
    path("demo/", include("shop_demo.showroom.urls")),
    path("static/<path:path>", staticfiles.serve, {"insecure": True}),
    path("media/<path:path>", static.serve, {"document_root": settings.MEDIA_ROOT}),
]
