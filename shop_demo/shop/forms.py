from django import forms

from shop_demo.shop.models import Order, Review


class QuantityForm(forms.Form):
    quantity = forms.IntegerField(min_value=0, max_value=99)


class SearchForm(forms.Form):
    q = forms.CharField(max_length=100)


class CheckoutForm(forms.ModelForm):
    email = forms.EmailField(max_length=254, help_text="Any address will do: nothing is sent.")

    class Meta:
        model = Order
        fields = ["email"]


class ReviewForm(forms.ModelForm):
    class Meta:
        model = Review
        fields = ["stars"]
