from django.db import migrations


class Migration(migrations.Migration):
    operations = [
        migrations.RunSQL("CREATE SCHEMA IF NOT EXISTS snowflake"),
        migrations.RunSQL("CREATE EXTENSION IF NOT EXISTS snowflake SCHEMA snowflake"),
    ]
