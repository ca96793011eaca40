from django.db import models


class Order(models.Model):
    item = models.TextField()

    class Meta:
        db_table = "orders"


class Payment(models.Model):
    order = models.ForeignKey(Order, on_delete=models.CASCADE)
