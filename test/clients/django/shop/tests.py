from django.db import connection
from django.test import TransactionTestCase

from shop.models import Order, Payment


class OrderTest(TransactionTestCase):
    fixtures = ["orders"]
    reset_sequences = True

    def test_fixture_keeps_its_id(self):
        self.assertEqual(Order.objects.get(item="coffee").id, 2**53 + 1)

    def test_new_rows_get_generated_ids(self):
        payment = Payment.objects.create(order=Order.objects.create(item="tea"))
        with connection.cursor() as cursor:
            cursor.execute("SELECT snowflake.snowflake_currval()")
            self.assertEqual(cursor.fetchone(), (payment.id,))
        self.assertEqual(Payment.objects.get().order.item, "tea")
