"""Print how many periods a process misses that only sleeps: the machine's share of the overruns.

Usage: metronome.py HZ SECONDS
"""

import sys
import time


def main() -> None:
    period, seconds = 1 / float(sys.argv[1]), float(sys.argv[2])
    due = time.monotonic()
    end, missed = due + seconds, 0
    while due < end:
        time.sleep(max(due - time.monotonic(), 0))
        late = int((time.monotonic() - due) / period)
        missed += late
        due += (late + 1) * period
    print(missed)


if __name__ == "__main__":
    main()
