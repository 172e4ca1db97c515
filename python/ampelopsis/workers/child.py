"""The entry point of a worker that cannot be forked. Its supervisor writes the arguments to standard input."""

import pickle
import sys
from multiprocessing.connection import Connection

from ampelopsis.workers.supervisor import child_main

if __name__ == "__main__":
    child_main(Connection(int(sys.argv[1]), readable=False), *pickle.load(sys.stdin.buffer))
