//! Real errors from real libraries find their lesson from differently written code, and no other.

use super::*;

/// Code that fails, the edit that fixes it, and other code with the same cause.
struct Case(&'static str, (&'static str, &'static str), &'static str);

const PYTHON: &[Case] = &[
    Case(
        "import time\ndef run():\n    return time.clock()\n",
        ("clock", "perf_counter"),
        "import time as t\nclass Watch:\n    def start(self):\n        self.at = t.clock()\ndef run():\n    Watch().start()\n",
    ),
    Case(
        "from collections import Mapping\ndef run():\n    return Mapping\n",
        ("collections", "collections.abc"),
        "import collections as c\ndef run():\n    return isinstance({}, c.Mapping)\n",
    ),
    Case(
        "import json\ndef run():\n    return json.loads('{}', encoding='utf-8')\n",
        (", encoding='utf-8'", ""),
        "from json import loads\ndef run():\n    body = b'[1]'\n    return loads(body, encoding='latin-1')\n",
    ),
    Case(
        "import base64\ndef run():\n    return base64.encodestring(b'a')\n",
        ("encodestring", "encodebytes"),
        "import base64\ndef run():\n    return [base64.encodestring(part) for part in [b'x', b'y']]\n",
    ),
    Case(
        "import hmac\ndef run():\n    return hmac.new(b'k', b'm')\n",
        ("b'm'", "b'm', 'sha256'"),
        "from hmac import new\ndef sign(key):\n    return new(key).hexdigest()\ndef run():\n    sign(b'other')\n",
    ),
    Case(
        "import random\ndef run():\n    return random.sample({1, 2}, 1)\n",
        ("{1, 2}", "[1, 2]"),
        "from random import sample\ndef run():\n    names = set('abc')\n    sample(names, k=2)\n",
    ),
    Case(
        "import json, datetime\ndef run():\n    return json.dumps(datetime.date.today())\n",
        ("today()", "today(), default=str"),
        "import json\nfrom datetime import date\ndef run():\n    json.dumps({'born': [date(2000, 1, 1)]}, indent=2)\n",
    ),
    Case(
        "from dataclasses import *\n@dataclass\nclass Cart:\n    items: list = []\ndef run():\n    pass\n",
        ("= []", "= field(default_factory=list)"),
        "import dataclasses\ndef run():\n    @dataclasses.dataclass\n    class Post:\n        tags: list = ['a']\n",
    ),
    Case(
        "import unittest\nclass Mine(unittest.TestCase):\n    pass\ndef run():\n    Mine().assertItemsEqual([1], [1])\n",
        ("ItemsEqual", "CountEqual"),
        "from unittest import TestCase\nclass Suite(TestCase):\n    def go(self):\n        self.assertItemsEqual('ab', 'ba')\ndef run():\n    Suite().go()\n",
    ),
    Case(
        "def run():\n    return int('1.5')\n",
        ("int('1.5')", "int(float('1.5'))"),
        "def run():\n    prices = ['9.99']\n    return sum(int(price) for price in prices)\n",
    ),
    Case(
        "def run():\n    xs = [1]\n    return xs[len(xs)]\n",
        ("(xs)]", "(xs) - 1]"),
        "def run():\n    rows = list('abc')\n    last = rows[len(rows)]\n",
    ),
    Case(
        "def run():\n    assert sum([0.1, 0.2]) == 0.3, f'{0.1 + 0.2} is not 0.3000'\n",
        ("sum([0.1, 0.2])", "round(sum([0.1, 0.2]), 9)"),
        "def run():\n    total = 0.1 + 0.2\n    assert total == 0.3, f'{total} is not 0.3000'\n",
    ),
];

/// Errors of the same classes as those above, with other causes.
const UNRELATED: &[&str] = &[
    "import time\ndef run():\n    time.now()\n",
    "from collections import Nothing\n",
    "import json\ndef run():\n    json.loads('{}', lenient=True)\n",
    "def run():\n    return [].pop()\n",
    "def run():\n    words = 'a'.split()\n    return words[3]\n",
    "def run():\n    assert sum([1, 2]) == 4\n",
    "def run():\n    assert 1 == 2, 'the totals are not equal'\n",
    "def run():\n    return float('one')\n",
    "def run():\n    return None.name\n",
];

fn project(user: &Project, name: &str, module: &str, code: &str) -> Work {
    let project = user.sibling(name);
    project.write(format!("{module}.py"), code);
    project.write(format!("test_{module}.py"), format!("import unittest\nimport {module}\nclass T(unittest.TestCase):\n    def test_it(self):\n        {module}.run()\n"));
    Work { project, command: "python -m unittest".into(), source: "" }
}

#[test]
fn the_same_cause_matches_and_another_does_not() {
    let user = Project::new();
    let learn = |(nth, Case(code, (old, new), _)): (usize, &Case)| {
        let work = project(&user, &format!("first{nth}"), "app", code);
        assert_eq!(work.check("failed")["lessons"], serde_json::json!([]), "{code}");
        work.edit("app.py", old, new);
        work.passes()["learned"]["id"].clone()
    };
    let ids: Vec<_> = PYTHON.iter().enumerate().map(learn).collect();
    for (nth, (Case(.., other), id)) in PYTHON.iter().zip(ids).enumerate() {
        let outcome = project(&user, &format!("second{nth}"), "service", other).check("failed");
        let recalled: Vec<_> =
            outcome["lessons"].as_array().unwrap().iter().map(|lesson| &lesson["id"]).collect();
        assert_eq!(recalled, [&id], "{other}\n{outcome:#}");
    }
    for (nth, code) in UNRELATED.iter().enumerate() {
        let outcome = project(&user, &format!("unrelated{nth}"), "app", code).check("failed");
        assert_eq!(outcome["lessons"], serde_json::json!([]), "{code}");
    }
}

#[test]
fn a_failed_assertion_is_known_by_what_it_tests() {
    let user = Project::new();
    let tested = |name: &str, module: &str, padding: &str, function: &str| {
        let project = user.sibling(name);
        project.write(format!("{module}.py"), format!("{padding}def {function}(a, b):\n    return a - b\n"));
        let test = format!(
            "{padding}import {module}\ndef test_it():\n    result = {module}.{function}(1, 2)\n    assert result == 3\n"
        );
        project.write(format!("test_{module}.py"), test);
        Work { project, command: "pytest".into(), source: "calc.py" }
    };
    let first = tested("first", "calc", "", "add");
    first.check("failed");
    first.fix();
    let id = first.passes()["learned"]["id"].clone();
    assert_eq!(tested("moved", "sums", "\n\n\n", "add").check("failed")["lessons"][0]["id"], id);
    assert_eq!(tested("unrelated", "calc", "", "distance").check("failed")["lessons"], serde_json::json!([]));
}

#[test]
fn a_javascript_error_matches_across_runners_and_variable_names() {
    let work = NODE.committed();
    work.edit(
        "calc.js",
        "return a - b",
        "const parts = [[a], [b]];\n  return parts.flatten().reduce((x, y) => x + y)",
    );
    work.check("failed");
    work.edit("calc.js", "flatten", "flat");
    let id = work.passes()["learned"]["id"].clone();
    let other = JEST.written_in(work.sibling("other"));
    other.edit("calc.js", "return a - b", "let rows = [a, b];\n  rows.flatten()");
    assert_eq!(other.check("failed")["lessons"][0]["id"], id);
}
