use std::collections::{HashMap, VecDeque};

use super::{ASSERTION, Cause, Counts, Failure, Frame, Report, sections, trace, until};

pub fn read(output: &str) -> Option<Report> {
    let closing = pattern!(
        r"(?m)^(?:=+ )?((?:[0-9]+ (?:subtests )?(?:passed|failed|skipped|deselected|xfailed|xpassed|errors?|warnings?|rerun)|no tests (?:ran|collected)|[0-9/]+ tests? collected)[a-z0-9, ()]*) in [0-9.]+ ?s"
    );
    let summary = closing.captures_iter(output).last().map(|found| found.extract::<1>().1[0]);
    let began = output.contains("= test session starts =");
    // Under `-qq` there is no closing line, and the progress marks are all there is to count.
    let progress = pattern!(r"(?m)^([.FEsxX]+) *\[ *[0-9]+%\]$");
    let marks: String = progress.captures_iter(output).map(|found| found.extract::<1>().1[0]).collect();
    if summary.is_none() && !began && marks.is_empty() && !output.contains("= short test summary info =") {
        return None;
    }
    let tally = |kinds: &[char]| marks.matches(kinds).count();
    let marked =
        Counts { passed: tally(&['.', 'X']), failed: tally(&['F', 'E']), skipped: tally(&['s', 'x']) };
    let counts = summary.map(Counts::in_summary).or(Some(marked).filter(|_| !marks.is_empty()));
    let stopped = pattern!(r"(?m)^!+ (.*) !+$").captures_iter(output).last();
    let failed = counts.map(|counts| counts.failed);
    Some(Report {
        // A test of a pytest plugin may print a failing run of its own; the last line is about ours.
        failures: if failed == Some(0) { Vec::new() } else { failures(output, failed.unwrap_or(0)) },
        counts,
        unfinished: (summary.is_none() && began)
            || stopped.as_ref().is_some_and(|why| why[1].contains("outcomes.Exit")),
        partial: stopped.is_some() && failed != Some(0),
        filtered: summary.is_some_and(|line| line.contains("deselected")),
        ..Report::default()
    })
}

/// Pairs the short summary, which has each test's full name, with the sections that explain them.
fn failures(output: &str, expected: usize) -> Vec<Failure> {
    let mut explained: HashMap<&str, VecDeque<Cause>> = HashMap::new();
    let mut titles = Vec::new();
    let header = pattern!(r"(?m)^_+ (?:ERROR (?:at \w+ of|collecting) )?(.*?[^_ \n].*?) _+$");
    for (header, body) in sections(until(output, pattern!(r"(?m)^=+ PASSES =+$")), header) {
        let title = until(header.extract::<1>().1[0], pattern!(r" \(\w+=.*\)$| \[[^\[]*\]$"));
        let body = until(body, pattern!(r"(?m)^(-+ Captured |=+ \w.* =+$)"));
        let cause = self::explained(body).or_else(|| trace::python(body)).unwrap_or_else(|| doctest(body));
        explained.entry(title).or_default().push_back(cause);
        titles.push(title);
    }
    let listed = output.rsplit_once("= short test summary info =").map_or("", |(_, listed)| listed);
    let line = pattern!(
        r"(?m)^(FAILED|ERROR|SUBFAIL(?:ED)?\S*?(?:\(.*?\)|\[.*?\])*) ([^\[\n]+?(?:\[.*?\])?)(?: - (.*))?$"
    );
    let mut failures = Vec::new();
    for found in line.captures_iter(listed) {
        let test = &found[2];
        let (file, name) = test.split_once("::").unwrap_or((test, test));
        let (path, parameters) = name.split_at(name.find('[').unwrap_or(name.len()));
        let candidates = [path.replace("::", ".") + parameters, format!("[doctest] {name}")];
        let cause = candidates.iter().find_map(|title| explained.get_mut(title.as_str())?.pop_front());
        let cause =
            cause.unwrap_or_else(|| raised(found.get(3).map_or("", |text| text.as_str()), Vec::new()));
        failures.push(if file == test {
            Failure::of_file(file, cause)
        } else {
            Failure::of_test(test, Some(file), cause)
        });
    }
    // With `-r` flags that leave failures out of the summary, the sections have to name them.
    for title in titles {
        if failures.len() >= expected {
            break;
        }
        let Some(cause) = explained.get_mut(title).and_then(VecDeque::pop_front) else { continue };
        let file = cause.frames.first().map(|frame| frame.file.clone()).unwrap_or_default();
        failures.push(
            match title.split_once('[').map_or((title, ""), |(path, _)| title.split_at(path.len())) {
                (path, "") if path.rsplit('.').next() == Some("py") => Failure::of_file(title, cause),
                (path, parameters) => Failure::of_test(
                    format!("{file}::{}{parameters}", path.replace('.', "::")),
                    Some(&file),
                    cause,
                ),
            },
        );
    }
    failures
}

/// The error in a traceback of pytest's own style, where `E` marks the exception's lines.
pub fn explained(body: &str) -> Option<Cause> {
    let chained =
        pattern!(r"(?m)^(During handling of the above exception|The above exception was the direct cause)");
    let body = chained.split(body).last()?;
    let marked = pattern!(r"(?m)^E(?: {3,}(.*))?$").captures_iter(body);
    let text =
        marked.map(|found| found.get(1).map_or("", |text| text.as_str())).collect::<Vec<_>>().join("\n");
    if text.is_empty() {
        return None;
    }
    let frame = pattern!(r"(?m)^([^\s>].*?\.py):([0-9]+):(?: in .*| \w*)?$");
    let mut frames: Vec<_> =
        frame.captures_iter(body).map(|found| Frame::new(&found[1], &found[2])).collect();
    // A syntax error starts with the place that it is about.
    let Some(place) = pattern!(r#"(?s)^File "(.+?)", line ([0-9]+).*?\n(\w+Error: .*)"#).captures(&text)
    else {
        return Some(raised(&text, frames));
    };
    frames.push(Frame::new(&place[1], &place[2]));
    Some(raised(&place[3], frames))
}

fn raised(text: &str, frames: Vec<Frame>) -> Cause {
    let text = until(text, pattern!(r"(?m)^\s*(Use -v to get|Full diff:|\.\.\.Full output truncated)"));
    match pattern!(r"(?s)^([A-Za-z_][\w.<>]*)(?::\s(.*))?$").captures(text.trim_end()) {
        Some(found) => {
            let kind = if &found[1] == "Failed" { ASSERTION } else { &found[1] };
            Cause::new(kind, found.get(2).map_or("", |message| message.as_str()), frames)
        }
        None => Cause::new(if text.starts_with("assert") { ASSERTION } else { "" }, text, frames),
    }
}

fn doctest(body: &str) -> Cause {
    match pattern!(r"(?ms)^(Expected.*?)^(\S+):([0-9]+): DocTestFailure").captures(body) {
        Some(found) => Cause::new(ASSERTION, &found[1], vec![Frame::new(&found[2], &found[3])]),
        None => trace::last_words(body),
    }
}
