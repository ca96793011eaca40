"""Drives the recipe as blocks.pl describes."""
import ctypes
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
from ids import Ids

ids = Ids("")


def draw(count: int) -> list[int]:
    drawn: list[int] = []
    while len(drawn) < count:
        try:
            drawn.append(ids.next())
        except psycopg.Error as error:
            print(error, file=sys.stderr)
            time.sleep(0.2)
    return drawn


while (line := input()) != "end":
    if line == "fork":
        print(*draw(1), end=" ", flush=True)
        with ids.lock:  # as when another thread is drawing
            child = os.fork()
            if child == 0:
                print(*draw(5), end=" ")
                sys.exit()
        os.waitpid(child, 0)
        print(*draw(5), flush=True)
    elif line == "fork in C":
        print(*draw(1), end=" ", flush=True)
        child = ctypes.PyDLL(None).fork()
        if child == 0:
            print(*draw(5), end=" ", flush=True)
            os._exit(0)
        os.waitpid(child, 0)
        print(*draw(5), flush=True)
    else:
        with ThreadPoolExecutor(4) as threads:
            print(*sum(threads.map(draw, [int(line)] * 4), []), flush=True)
