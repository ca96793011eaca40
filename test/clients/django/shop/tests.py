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
            query = "SELECT snowflake.snowflake_node(%s) = node_id FROM snowflake.snowflake_status"
            cursor.execute(query, [payment.id])
            self.assertEqual(cursor.fetchone(), (True,))
        self.assertEqual(Payment.objects.get().order.item, "tea")
