//! Logs a scan's figures to an MLflow tracking server, through its REST API.

use std::time::{Duration, SystemTime};

use praxis_http::ureq;
use praxis_scan::{Report, Severity};
use serde_json::{Value, json};

use crate::{Error, Praxis};

impl Praxis {
    /// Adds a run to `experiment`, on the server that `MLFLOW_TRACKING_URI` names.
    #[expect(clippy::cast_precision_loss, reason = "no count comes near 2^52")]
    pub fn log_scan(&self, experiment: &str, report: &Report, took: Duration) -> Result<(), Error> {
        let scan = match report.command {
            "review" => "code_review",
            "audit" => "security_audit",
            _ => "dependency_scan",
        };
        let (files, findings, seconds) =
            (report.files_scanned as f64, report.findings.len() as f64, took.as_secs_f64());
        let totals = [
            ("total_findings", findings),
            ("files_scanned", files),
            ("scan_duration_seconds", seconds),
            ("findings_per_file", findings / files.max(1.0)),
            ("files_per_second", files / seconds.max(1e-6)),
        ];
        let counts = Severity::ALL.map(|severity| {
            (format!("{}_count", severity.name().to_lowercase()), report.count(severity) as f64)
        });
        let metrics = totals.map(|(name, value)| (name.to_owned(), value)).into_iter().chain(counts);
        Server::from_environment()?
            .log_run(experiment, scan, metrics.map(|(name, value)| (format!("{scan}.{name}"), value)))
            .map_err(|problem| Error::Mlflow(problem.to_string()))
    }
}

struct Server {
    url: String,
    http: ureq::Agent,
}

type Failure = Box<dyn std::error::Error>;

impl Server {
    fn from_environment() -> Result<Self, Error> {
        let url = std::env::var("MLFLOW_TRACKING_URI").ok().filter(|url| url.starts_with("http"));
        let url = url.ok_or_else(|| {
            Error::Mlflow("set MLFLOW_TRACKING_URI to the http address of a tracking server".into())
        })?;
        let http = praxis_http::config(&url).timeout_global(Some(Duration::from_secs(30))).build().into();
        Ok(Self { url: format!("{}/api/2.0/mlflow", url.trim_end_matches('/')), http })
    }

    fn log_run(
        &self,
        experiment: &str,
        name: &str,
        metrics: impl Iterator<Item = (String, f64)>,
    ) -> Result<(), Failure> {
        let lookup = authorized(self.http.get(format!("{}/experiments/get-by-name", self.url)))
            .query("experiment_name", experiment)
            .call()?;
        let id = match lookup.status().as_u16() {
            404 => self.post("experiments/create", &json!({"name": experiment}))?["experiment_id"].take(),
            _ => answer(lookup)?["experiment"]["experiment_id"].take(),
        };
        let now = u64::try_from(SystemTime::UNIX_EPOCH.elapsed()?.as_millis())?;
        let run = self
            .post("runs/create", &json!({"experiment_id": id, "run_name": name, "start_time": now}))?["run"]
            ["info"]["run_id"]
            .take();
        let metrics: Vec<_> = metrics
            .map(|(key, value)| json!({"key": key, "value": value, "timestamp": now, "step": 0}))
            .collect();
        self.post("runs/log-batch", &json!({"run_id": run, "metrics": metrics}))?;
        self.post("runs/update", &json!({"run_id": run, "status": "FINISHED", "end_time": now})).map(drop)
    }

    fn post(&self, path: &str, body: &Value) -> Result<Value, Failure> {
        answer(
            authorized(self.http.post(format!("{}/{path}", self.url)))
                .content_type("application/json")
                .send(body.to_string())?,
        )
    }
}

fn authorized<B>(request: ureq::RequestBuilder<B>) -> ureq::RequestBuilder<B> {
    match std::env::var("MLFLOW_TRACKING_TOKEN") {
        Ok(token) => request.header("authorization", format!("Bearer {token}")),
        Err(_) => request,
    }
}

fn answer(mut response: ureq::http::Response<ureq::Body>) -> Result<Value, Failure> {
    let body: Value = serde_json::from_reader(response.body_mut().as_reader()).unwrap_or_default();
    let message = body["message"].as_str().unwrap_or_default();
    if response.status().is_success() {
        Ok(body)
    } else {
        Err(format!("the server answered {} {message}", response.status()).into())
    }
}
