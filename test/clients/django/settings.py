import os

SECRET_KEY = "unused"
INSTALLED_APPS = ["shop"]
DATABASES = {"default": {"ENGINE": "django.db.backends.postgresql", "NAME": os.environ["PGDATABASE"]}}

if os.environ["PGUSER"] == "app" and "PLAIN" not in os.environ:
    DATABASES["default"]["TEST"] = {"TEMPLATE": "snowflake_template"}
