use std::collections::BTreeMap;

use serde_json::json;

use super::Report;
use crate::{Error, Severity};

impl Report {
    /// The report as one page that needs no other file and no network.
    pub fn to_html(&self) -> Result<String, Error> {
        let mut categories: BTreeMap<_, usize> = BTreeMap::new();
        for finding in &self.findings {
            *categories.entry(finding.owasp).or_default() += 1;
        }
        let page = json!({
            "command": self.command,
            "report": self.to_json(),
            "severities": Severity::ALL.map(|severity| (severity, self.count(severity))),
            "categories": categories.into_iter().collect::<Vec<_>>(),
            "style": include_str!("page.css"),
            "script": include_str!("page.js"),
        });
        // The name's extension turns escaping on for every value.
        let rendered =
            minijinja::Environment::new().render_named_str("page.html", include_str!("page.html"), page);
        rendered.map_err(|error| Error::Render(error.to_string()))
    }
}
