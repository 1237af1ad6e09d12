"""Set up a MySQL database from a test."""

from contextlib import closing
from urllib.parse import urlsplit


def execute(url, *statements):
    """Run statements, or scripts of several, and give the rows of the last."""
    import pymysql

    parts = urlsplit(url)
    account = {"user": parts.username, "password": parts.password, "database": parts.path[1:] or None}
    settings = {"autocommit": True, "client_flag": pymysql.constants.CLIENT.MULTI_STATEMENTS}
    with closing(pymysql.connect(host=parts.hostname, port=parts.port, **account, **settings)) as connection:
        cursor = connection.cursor()
        for sql in statements:
            cursor.execute(sql)
            rows = cursor.fetchall()
            while cursor.nextset():
                pass
    return list(rows)
