"""Adds up JUnit reports and prints the closing line of ./dev test."""

import argparse
import sys
from collections import Counter
from xml.etree import ElementTree


def outcome(case: ElementTree.Element) -> str:
    if case.find("failure") is not None or case.find("error") is not None:
        return "failed"
    if case.find("skipped") is not None or case.get("status") == "notrun":
        return "skipped"
    return "passed"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--left-out", type=int, default=0, help="programs that were not built")
    parser.add_argument("reports", nargs="+")
    arguments = parser.parse_args()
    counts = Counter(skipped=arguments.left_out)
    for report in arguments.reports:
        try:
            counts.update(outcome(case) for case in ElementTree.parse(report).iter("testcase"))
        except (OSError, ElementTree.ParseError) as error:
            print(f"A test program left no report: {error}")
            counts["failed"] += 1
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    return 1 if counts["failed"] or not counts["passed"] else 0


if __name__ == "__main__":
    sys.exit(main())
