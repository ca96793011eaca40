import django
from django.apps import apps

django.setup()
Order = apps.get_model("shop", "Order")
items = [f"bulk {n}" for n in range(1000)]

one = Order.objects.create(item="tea")
many = Order.objects.bulk_create(Order(item=item) for item in items)

for order in [one, *many]:
    print(f"{order.item}|{order.id}")
