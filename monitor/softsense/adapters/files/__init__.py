"""Files as people save them. Most modules here load polars, so import them where they are used."""
