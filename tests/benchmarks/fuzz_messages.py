"""Feeds one decoder mutated messages, and fails on a crash, a hang or an unsound reading.

python tests/benchmarks/fuzz_messages.py 600 sparkplug
"""

import argparse
import faulthandler
import resource
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from softsense.adapters.decode import explain
from support.decoding import decoder_for
from support.fuzzing import DECODERS, check, fuzz

HANG_SECONDS = 20


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seconds", type=float)
    parser.add_argument("decoder", choices=DECODERS)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    decoder = decoder_for(**DECODERS[options.decoder][0])
    end, slowest, read, rejected = time.monotonic() + options.seconds, 0.0, 0, 0
    for number, sent in enumerate(fuzz(options.decoder, options.seed), 1):
        start = time.process_time()
        try:
            if number % 100 == 1:
                faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
                explain(decoder, sent).encode()
            readings, rejects = check(decoder, sent)
        except Exception:
            print(f"Message {number} of seed {options.seed}: {sent!r}", file=sys.stderr)
            raise
        slowest = max(slowest, time.process_time() - start)
        read, rejected = read + bool(readings), rejected + len(rejects)
        if time.monotonic() > end:
            break
    print(
        f"{options.decoder}: {number:,} messages, {read:,} with readings, {rejected:,} rejects, no failure; "
        f"slowest {slowest * 1000:.0f} ms, peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MB"
    )


if __name__ == "__main__":
    main()
