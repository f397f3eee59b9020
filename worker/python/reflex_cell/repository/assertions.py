"""Counts the assertions in a test file of any usual language, for the survey job.

A line that registers a test with its runner counts too, since without that line none of the test's
assertions is made.
"""

import re

from reflex_cell.repository.versions import Version

# Each of these is a whole word, wherever it stands.
_WORDS = (
    rb"[aA]ssert\w*|(?:[A-Z0-9]+_)*(?:ASSERT|EXPECT|CHECK|REQUIRE)\w*|expect|raises",
    rb"RUN_TEST\w*|cmocka_unit_test\w*",
)
# These are common words too, so they count only where they are called.
_CALLS = (
    # Check, Criterion, GLib, munit, minunit, Rust's debug_assert! and a project's own helpers.
    rb"\w+_assert\w*|ck_abort\w*|cr_expect\w*|mu_check|expect_\w+|fail_(?:if|unless|msg)",
    # Unity, Acutest, Boost.Test, CppUTest, Qt Test and Catch2.
    rb"TEST_(?:FAIL\w*|EXCEPTION)|BOOST_(?:TEST|FAIL|ERROR)\w*|[A-Z]+_EQUALS?(?:_TEXT)?",
    rb"Q(?:TRY_)?(?:VERIFY|COMPARE)\w*|(?:ADD_|CU_|CPPUNIT_)?FAIL\w*",
    rb"tcase_add_\w*test\w*|CU_add_test|g_test_add\w*|CPPUNIT_TEST",
    # Go's testing, testify, Gomega, GoConvey, gocheck and quicktest.
    rb"(?:t|b|f|tb)\.(?:Error|Fatal|Fail)\w*|require\.[A-Z]\w*|c\.Check",
    rb"Expect|Eventually|Consistently|So",
    rb"(?:s|suite)\.(?:Require|(?:Not|No)?(?:Equal|Error|Nil|Empty|Contains)\w*|True|False|Len)",
    # JUnit, TestNG, Mockito and AssertJ.
    rb"fail|verify\w*|then|expectThrows|andExpect",
    # AVA, tape, node-tap, Chai and Vitest.
    rb"t\.(?:is|not|ok|notOk|true|false|truthy|falsy|like|same|match|regex|snapshot|rejects)",
    rb"t\.(?:\w*[eE]quals?|\w*[tT]hrows?\w*)|expect[A-Z]\w*",
    rb"(?:deep|not|strict)\w*Equal",
)
_OTHERS = rb"\.should\b|\bshould\.|#\[should_panic"
_ASSERTION = re.compile(
    rb"^(?![ \t]*+(?:#(?!\[)|//)).*?(?:%b|\b(?:(?:%b)\b|(?<!\.(?=then))(?:%b)(?=!? ?\())"
    rb"(?![ (!]*(?:True|true|1)[ );\r]*$))" % (_OTHERS, b"|".join(_WORDS), b"|".join(_CALLS)),
    re.MULTILINE,
)
_SWITCHED_OFF = re.compile(
    rb"^[ \t]*+(?:/\*.*?(?:\*/|\Z)|#[ \t]*+if[ \t]++0\b.*?(?:^[ \t]*+#[ \t]*+(?:endif|el)|\Z))",
    re.MULTILINE | re.DOTALL,
)


def _count(content: bytes, start: int, end: int) -> int:
    return sum(1 for _ in _ASSERTION.finditer(content, start, end))


def _switched_off(version: Version) -> int:
    """Counts the assertions in block comments and under `#if 0`. It reads the whole file, since a
    changed line can open a comment around lines that have not changed."""
    blocks = _SWITCHED_OFF.finditer(version.content)
    return sum(_count(version.content, *block.span()) for block in blocks)


def gained(old: Version, new: Version) -> int:
    """Returns how many more lines of the new version have an assertion that is made."""
    return _count(*new) - _switched_off(new) - (_count(*old) - _switched_off(old))
