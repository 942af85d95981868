//! pip's requirements files.

use pep440_rs::{Operator, VersionSpecifier};

use super::{Entries, Entry, normalised};

pub fn read(text: &str) -> Entries {
    let lines = pattern!(r"(?m)^[ \t]*#.*|(?:.*\\\r?\n)*.+").find_iter(text);
    let entry = |logical: regex::Match| {
        let joined = pattern!(r"\\\r?(\n|$)").replace_all(logical.as_str(), "");
        let line = pattern!(r"(^|\s)#.*").replace(&joined, "");
        let first = logical.as_str().lines().next().unwrap_or_default().trim_end_matches(['\\', ' ', '\r']);
        Some((logical.start()..logical.start() + first.len(), self::line(line.trim())?))
    };
    lines.filter_map(entry).collect()
}

fn line(line: &str) -> Option<Entry> {
    let Some(option) = pattern!(r"^(--[a-z-]+|-[a-zA-Z])[= \t]*(.*)").captures(line) else {
        return (!line.is_empty())
            .then(|| requirement(pattern!(r"\s--?[a-zA-Z]").split(line).next().unwrap_or(line)));
    };
    let value = option[2].trim_matches(['"', '\'']);
    match &option[1] {
        "-r" | "--requirement" | "-c" | "--constraint" if value.contains("://") => {
            Some(Entry::Invalid(format!("{value} is not fetched; download it and name the copy")))
        }
        "-r" | "--requirement" | "-c" | "--constraint" => Some(Entry::Include(value.to_owned())),
        "-e" | "--editable" if value.contains("://") => Some(requirement(value)),
        _ => None,
    }
}

/// One requirement, whatever its marker says: a pin for another platform is still a pin.
pub fn requirement(text: &str) -> Entry {
    let text = text.trim();
    let Some(parts) = pattern!(r"(?s)^([A-Za-z0-9][A-Za-z0-9._-]*)\s*(?:\[[^\]]*\])?\s*(?:\(?\s*([<>=!~][^;)]*)\)?|(@.*))?\s*(?:;.*)?$").captures(text) else {
        let egg = text.split_once("#egg=").and_then(|(_, name)| name.split(['&', '[', ' ']).next()).unwrap_or_default();
        let is_location = text.contains('/') || text.starts_with('.');
        return if is_location { Entry::Loose { name: normalised(egg) } } else { Entry::Invalid(format!("`{text}` is not a requirement")) };
    };
    let (name, specifiers) =
        (normalised(&parts[1]), parts.get(2).map_or("", |specifiers| specifiers.as_str()));
    let mut entry = Entry::Loose { name: name.clone() };
    for specifier in specifiers
        .split(',')
        .map(str::trim)
        .filter(|specifier| !specifier.is_empty() && !specifier.contains("${"))
    {
        let is_exact = match specifier.parse::<VersionSpecifier>() {
            Ok(parsed) => matches!(parsed.operator(), Operator::Equal | Operator::ExactEqual),
            Err(_) if specifier.starts_with("===") => true,
            Err(error) => return Entry::Invalid(format!("`{text}` is not a requirement: {error}")),
        };
        if is_exact {
            entry = Entry::Pinned {
                name: name.clone(),
                version: specifier.trim_start_matches('=').trim().to_owned(),
            };
        }
    }
    entry
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn pinned(name: &str, version: &str) -> Entry {
        Entry::Pinned { name: name.into(), version: version.into() }
    }

    #[test]
    fn pins_are_told_from_ranges_options_and_mistakes() {
        let text = "# c \\\nA_b.C [x, y] == 1.0 ; python_version < '3' \\\n  --hash=sha256:1 # why\n\n-r 'more.txt'\n--index-url x\n\
            b>=1,==1.*\nc \\\n ===2\nd @ https://example.com/d==1.zip\n-e git+https://example.com/e#egg=E\n-e .\nf (==3)\ng 1.0\n";
        let entries: Vec<_> = read(text).into_iter().map(|(_, entry)| entry).collect();
        let loose = |name: &str| Entry::Loose { name: name.into() };
        let invalid = Entry::Invalid("`g 1.0` is not a requirement".into());
        assert_eq!(
            entries,
            [
                pinned("a-b-c", "1.0"),
                Entry::Include("more.txt".into()),
                loose("b"),
                pinned("c", "2"),
                loose("d"),
                loose("e"),
                pinned("f", "3"),
                invalid
            ]
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_pin_is_read_however_it_is_dressed(
            name in "[a-z][a-z0-9]{0,5}",
            version in r"[0-9]{1,2}(\.[0-9]){0,2}(rc1|\.post2)?",
            before in r"( |\[extra\]| \\\r?\n )?",
            after in r"( ; os_name == 'nt')?( \\\r?\n)?( --hash=sha256:ab){0,2}( # note)?(\r?\n){0,2}",
        ) {
            let entries = read(&format!("{name}{before}=={version}{after}"));
            prop_assert_eq!(entries.into_iter().map(|(_, entry)| entry).collect::<Vec<_>>(), [pinned(&name, &version)]);
        }
    }
}
