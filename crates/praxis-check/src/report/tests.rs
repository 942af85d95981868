use proptest::prelude::*;

use super::*;

/// Shapes of output that the runners' own tests, on their small projects, do not produce.
const SAMPLES: [(&str, &[&str]); 7] = [
    (
        "=== FAILURES ===\n___ T.test_a[x - y] ___\nt.py:3: in test_a\n    f()\nE   a.b.Bad: no\n\
         ___ T.test_s (i=1) ___\nE   assert 0\n=== short test summary info ===\n\
         FAILED t.py::T::test_a[x - y] - a.b.Bad: no\nSUBFAILED(i=1) t.py::T::test_s - assert 0\n\
         ERROR u.py - SyntaxError: bad\n2 failed, 1 passed, 1 error in 0.10s\n",
        &[
            "t.py::T::test_a[x - y] Bad: no",
            "t.py::T::test_s AssertionError: assert 0",
            "u.py SyntaxError: bad",
        ],
    ),
    (
        "running 2 tests\ntest a ... ok\ntest src/lib.rs - f (line 9) ... FAILED\n\nfailures:\n\n\
         ---- src/lib.rs - f (line 9) stdout ----\nthread 'main' (7) panicked at src/lib.rs:5:1:\nboom\nstack backtrace:\n\n\
         failures:\n    src/lib.rs - f (line 9)\n\ntest result: FAILED. 1 passed; 1 failed; 0 ignored; 0 filtered out\n",
        &["src/lib.rs - f panic: boom"],
    ),
    (
        "=== RUN   TestA\n=== RUN   TestA/b\n    a_test.go:4: got 1\n--- FAIL: TestA (0.00s)\n    --- FAIL: TestA/b (0.00s)\n\
         --- FAIL: TestC (0.00s)\npanic: nil map [recovered]\n\t/x/a.go:3 +0x1\nFAIL\tm/a\t0.1s\n\
         b/b.go:2:22: undefined: x\nFAIL\tm/b [build failed]\n",
        &["TestA/b AssertionError: got 1", "TestC panic: nil map", " error: undefined: x"],
    ),
    (
        "# Error: Cannot find module 'x'\n# Subtest: b.test.js\nnot ok 1 - b.test.js\n  ---\n  error: 'test failed'\n  ...\n\
         not ok 2 - later # TODO\nTAP version 13\n# pass 0\n# fail 1\n# cancelled 0\n# skipped 0\n# todo 1\n",
        &["b.test.js Error: Cannot find module 'x'"],
    ),
    (
        " RUN  v3.0.0 /\n FAIL  a.test.ts > one\n FAIL  a.test.ts > two\nTypeError: bad\n ❯ a.ts:1:2\n⎯\n \
         Test Files  1 failed (1)\n      Tests  2 failed (2)\n",
        &["a.test.ts > one TypeError: bad", "a.test.ts > two TypeError: bad"],
    ),
    (
        "FAIL src/a.test.ts (5.1 s)\n  ● Test suite failed to run\n\n    SyntaxError: bad\n\n      at x (src/a.ts:1:2)\n\n\
         Test Suites: 1 failed, 1 total\nTests:       0 total\n",
        &["src/a.test.ts SyntaxError: bad"],
    ),
    (
        "src/a.ts(3,7): error TS2322: Type 'a' is wrong.\nmake: *** [all] Error 2\n",
        &[" TS2322: Type 'a' is wrong."],
    ),
];

fn failures(output: &str) -> Vec<String> {
    let report = Report::read(output, None, false);
    report.failures.iter().map(|failure| format!("{} {}", failure.test, failure.cause.headline())).collect()
}

#[test]
fn each_failure_is_named_with_its_error_whatever_the_colours_and_line_ends() {
    for (output, expected) in SAMPLES {
        assert_eq!(failures(output), expected);
        assert_eq!(failures(&output.replace('\n', "\x1b[0m\r\n")), expected);
    }
}

#[test]
fn a_failing_run_that_a_passing_test_printed_is_not_ours() {
    let output = format!("{}1 passed in 0.20s\n", SAMPLES[0].0);
    assert_eq!(Report::read(&output, Some(Runner::Pytest), true).failures, []);
    let output = format!("{}1 passed in 0.20s\n", SAMPLES[1].0);
    assert_eq!(Report::read(&output, Some(Runner::Pytest), true).failures, []);
}

#[test]
fn a_test_is_known_in_its_source_by_its_last_name() {
    for (test, short) in [
        ("t.py::T::test_a[x.y]", "test_a"),
        ("m.T.test_a", "test_a"),
        ("TestA/b.c", "TestA"),
        ("a.js > s > it works", "it works"),
        ("adds 1.5", "adds 1.5"),
    ] {
        assert_eq!(Failure::of_test(test, None, Cause::default()).short_name(), short);
    }
}

proptest! {
    #![proptest_config(crate::seeded())]
    #[test]
    fn a_failed_command_has_a_failure_however_its_output_is_mangled(
        pieces in prop::collection::vec((0..SAMPLES.len(), 0..500usize, 0..500usize, "[\n é:_=0-9]{0,3}"), 0..6),
    ) {
        let mut output = String::new();
        for (sample, from, length, noise) in pieces {
            output.extend(SAMPLES[sample].0.chars().skip(from / 2).take(length).chain(noise.chars()));
        }
        prop_assert!(!Report::read(&output, None, false).failures.is_empty());
    }
}
