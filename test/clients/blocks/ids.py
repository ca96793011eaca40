import os
import threading
import time

import psycopg


class Ids:
    def __init__(self, conninfo: str) -> None:
        self.conninfo = conninfo
        self.reset()
        os.register_at_fork(after_in_child=self.reset)

    def reset(self) -> None:
        self.lock, self.fetched_at, self.pid = threading.Lock(), 0.0, os.getpid()
        self.block: list[int] = []
        self.connection: psycopg.Connection | None = None

    def next(self) -> int:
        with self.lock:
            if self.pid != os.getpid():  # uWSGI forks without calling Python's hooks
                self.block, self.connection, self.pid = [], None, os.getpid()
            if not self.block or abs(time.time() - self.fetched_at) > 1:
                if self.connection is None or self.connection.closed:
                    self.connection = psycopg.connect(self.conninfo, autocommit=True)
                rows = self.connection.execute("SELECT snowflake.snowflake_nextvals(200)", prepare=False)
                self.block, self.fetched_at = [row[0] for row in rows.fetchall()][::-1], time.time()
            return self.block.pop()
