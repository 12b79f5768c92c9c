from django.contrib import admin

from shop_demo.shop.models import Category, Department, Order, OrderLine, Product

admin.site.register([Category, Department])


@admin.register(Product)
class ProductAdmin(admin.ModelAdmin):
    list_display = ["name", "sku", "category", "price", "stock"]
    list_filter = ["category"]
    search_fields = ["name", "sku"]
    ordering = ["sku"]


class OrderLines(admin.TabularInline):
    model = OrderLine
    autocomplete_fields = ["product"]
    extra = 0


@admin.register(Order)
class OrderAdmin(admin.ModelAdmin):
    list_display = ["__str__", "customer", "placed_at", "cancelled"]
    list_select_related = ["customer"]
    autocomplete_fields = ["customer"]
    inlines = [OrderLines]
