import os
from pathlib import Path

from django.db import migrations


class Migration(migrations.Migration):
    operations = [
        migrations.RunSQL("CREATE SCHEMA IF NOT EXISTS snowflake"),
        migrations.RunSQL("CREATE EXTENSION IF NOT EXISTS snowflake SCHEMA snowflake"),
    ]
    if "PLAIN" in os.environ:
        operations = [
            migrations.RunSQL([Path("snowflake-plain.sql").read_text()]),
            migrations.RunSQL("SELECT snowflake.snowflake_claim_node()"),
        ]
