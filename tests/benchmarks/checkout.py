"""Times reading a repository: python tests/benchmarks/checkout.py REPO"""

import statistics
import sys
import time

from patchtrail_workspace.checkout import Checkout

ROUNDS = 5


def main(repo):
    for name, in_place in (("HEAD", False), ("working tree", True)):
        snapshots, packs = [], []
        for _ in range(ROUNDS):
            began = time.perf_counter()
            with Checkout(repo) as checkout:
                tree = checkout.snapshot(in_place).tree
                taken = time.perf_counter()
                pack, _ = checkout.pack(tree, None)
            snapshots.append(taken - began)
            packs.append(time.perf_counter() - taken)
        snapshot_s, pack_s = statistics.median(snapshots), statistics.median(packs)
        print(f"{name}: snapshot {snapshot_s:.2f} s, first pack {pack_s:.2f} s, {len(pack) / 2**20:.1f} MiB")


if __name__ == "__main__":
    main(sys.argv[1])
