"""A verdict as JUnit XML: one test case for each check, and one for the verdict itself."""

import re
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from broker.core.verdict.readiness import Verdict
from broker.core.verdict.results import get_check_key, get_result_messages

_INVALID_XML_CHARACTER = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def format_junit(verdict: Verdict) -> bytes:
    verdict_input = verdict.inputs
    suites = Element("testsuites")
    suite = SubElement(suites, "testsuite", name="readiness")
    causes = [verdict_input.malformed, *verdict_input.unapproved, *(f"the {name} changed" for name in verdict.stale)]
    _add_test_case(
        suite, "verdict", "ready", None if verdict.ready else "failure", [verdict.state.value, *filter(None, causes)]
    )
    for result in verdict.results:
        status_tag = {"fail": "failure", "unknown": "error"}.get(result["outcome"])
        is_advisory = status_tag and result["check"] in verdict_input.advisory
        _add_test_case(
            suite, *get_check_key(result), "skipped" if is_advisory else status_tag, get_result_messages(result)
        )
    suite.set("tests", str(len(suite)))
    for tag, count_attribute in (("failure", "failures"), ("error", "errors"), ("skipped", "skipped")):
        suite.set(count_attribute, str(len(suite.findall(f"*/{tag}"))))
    indent(suites)
    return bytes(tostring(suites, encoding="utf-8", xml_declaration=True))


def _add_test_case(suite: Element, class_name: str, name: str, status_tag: str | None, messages: list[str]) -> None:
    # The name includes `class_name`, because GitLab drops test cases with duplicate names.
    case = SubElement(suite, "testcase", classname=class_name, name=f"{class_name}: {name}")
    if status_tag:
        lines = [_INVALID_XML_CHARACTER.sub("\ufffd", message) for message in messages]
        SubElement(case, status_tag, message=lines[0]).text = "\n".join(lines)
