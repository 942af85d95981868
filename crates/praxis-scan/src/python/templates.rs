//! Values that a Jinja, Django or Tornado template writes without escaping.

use std::collections::HashMap;
use std::ops::Range;

use crate::files::File;
use crate::finding::{Confidence, Draft, Place};
use crate::{Rule, Severity};

/// A template's name, one of its variables, and the path by which outside input gets into that.
type Render<'r, 'a> = (&'r str, &'r str, Vec<(Place<'a>, &'static str)>);

pub fn is_template(file: &File) -> bool {
    pattern!(r"\.(html?|jinja2?|j2|djhtml)$").is_match(&file.name)
}

pub fn unescaped<'a>(files: &'a [File], renders: &[Render<'_, 'a>]) -> Vec<Draft<'a>> {
    let templates: Vec<_> = files.iter().filter(|file| is_template(file)).collect();
    let mut reaching: HashMap<&str, Vec<&Render>> = HashMap::new();
    for render in renders {
        // A template's variables are also those of what it extends and includes.
        let (mut names, mut next) = (vec![render.0], 0);
        while let Some(name) = names.get(next).copied() {
            next += 1;
            for template in templates.iter().filter(|template| template.path.ends_with(name)) {
                reaching.entry(&template.name).or_default().push(render);
                let others = pattern!(r#"\{%-?\s*(?:extends|include)\s+["']([^"']+)"#)
                    .captures_iter(&template.text)
                    .map(|found| found.extract::<1>().1[0]);
                names.extend(others.filter(|other| !names.contains(other)).collect::<Vec<_>>());
            }
        }
    }
    let mut drafts = Vec::new();
    for file in templates {
        for (span, variable) in raw_outputs(&file.text) {
            let traced = reaching
                .get(file.name.as_str())
                .and_then(|renders| renders.iter().find(|render| render.1 == variable));
            let line_end =
                file.text[span.end..].find('\n').map_or(file.text.len(), |newline| span.end + newline);
            drafts.push(Draft {
                rule: Rule::Xss,
                severity: if traced.is_some() { Severity::High } else { Severity::Low },
                confidence: if traced.is_some() { Confidence::High } else { Confidence::Low },
                is_suppressed: file.text[span.end..line_end].contains("nosec"),
                place: Place { file, span },
                path: traced.map(|render| render.2.clone()).unwrap_or_default(),
                fix: Vec::new(),
                note: None,
            });
        }
    }
    drafts
}

/// Each output that is not escaped, with the template's variable that it comes from.
fn raw_outputs(text: &str) -> Vec<(Range<usize>, &str)> {
    if !["safe", "autoescape", "{% raw "].iter().any(|word| text.contains(word)) {
        return Vec::new();
    }
    let (mut outputs, mut escaping, mut aliases) = (Vec::new(), vec![true], HashMap::new());
    for tag in pattern!(r"(?s)\{#.*?#\}|\{\{-?\s*(?<output>.*?)\}\}|\{%-?\s*(?<block>.*?)\s*-?%\}")
        .captures_iter(text)
    {
        let block = tag.name("block").map_or("", |block| block.as_str());
        if let Some(alias) = pattern!(r"^(?:for|set|with) ([\w, ]+?)(?: in |\s*=\s*)(\w+)").captures(block) {
            let [names, source] = alias.extract().1;
            let source = aliases.get(source).copied().unwrap_or(source);
            aliases.extend(names.split(',').map(|name| (name.trim(), source)));
        } else if let Some(mode) = block.strip_prefix("autoescape ") {
            escaping.push(!matches!(mode.to_lowercase().as_str(), "off" | "false" | "none"));
        } else if block == "endautoescape" {
            escaping.pop();
        }
        let Some(output) = tag.name("output").map(|output| output.as_str()).or(block.strip_prefix("raw "))
        else {
            continue;
        };
        let is_raw =
            pattern!(r"\|\s*safe\b").is_match(output) || escaping.last() == Some(&false) || !block.is_empty();
        let is_escaped = pattern!(r"\|\s*(e|escape|force_?escape|escapejs|tojson|json_script|striptags|urlencode|int|length)\b|^\w+\(|^\w*form\b").is_match(output);
        if let Some(root) = pattern!(r"^[A-Za-z_]\w*").find(output).filter(|_| is_raw && !is_escaped) {
            outputs.push((
                tag.get_match().range(),
                aliases.get(root.as_str()).copied().unwrap_or(root.as_str()),
            ));
        }
    }
    outputs
}
