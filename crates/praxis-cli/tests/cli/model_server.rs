//! A scripted model behind an OpenAI-compatible endpoint on loopback.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};

use crate::harness::Project;

/// One scripted response. Status 0 hangs up instead.
#[derive(Clone)]
pub struct Response {
    pub status: u16,
    pub header: Option<String>,
    pub body: Value,
}

/// A reply in words.
pub fn say(text: &str) -> Response {
    reply(&json!({"content": text}), "stop")
}

/// A reply that calls one tool.
pub fn call(tool: &str, arguments: &Value) -> Response {
    let call = json!({"id": "1", "type": "function", "function": {"name": tool, "arguments": arguments.to_string()}});
    reply(&json!({"content": null, "tool_calls": [call]}), "tool_calls")
}

pub fn bash(command: &str) -> Response {
    call("bash", &json!({"command": command}))
}

pub fn edit(path: &str, old: &str, new: &str) -> Response {
    call("edit", &json!({"path": path, "old": old, "new": new}))
}

pub fn read(path: &str) -> Response {
    call("read", &json!({"path": path}))
}

pub fn write(path: &str, content: &str) -> Response {
    call("write", &json!({"path": path, "content": content}))
}

pub fn reply(message: &Value, finish_reason: &str) -> Response {
    let usage = json!({"prompt_tokens": 100, "completion_tokens": 10});
    let body = json!({"choices": [{"message": message, "finish_reason": finish_reason}], "usage": usage});
    Response { status: 200, header: None, body }
}

/// An error that asks to be retried at once, if at all.
pub fn error(status: u16, error: &Value) -> Response {
    Response { status, header: Some("Retry-After: 0".into()), body: json!({"error": error}) }
}

/// When dropped, fails the test unless the script was played exactly and every request was valid.
pub struct ModelServer {
    pub url: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    script: VecDeque<Response>,
    requests: Vec<Request>,
    faults: Vec<&'static str>,
}

#[derive(Clone)]
pub struct Request {
    /// The request line and the headers.
    pub head: String,
    pub body: Value,
}

impl ModelServer {
    /// Starts a server, and makes it the only model of the project's user.
    pub fn start(project: &Project, script: impl IntoIterator<Item = Response>) -> Self {
        let server = Self::unlisted(script);
        server.list(project, "", "");
        server
    }

    pub fn unlisted(script: impl IntoIterator<Item = Response>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new(State { script: script.into_iter().collect(), ..State::default() }));
        let shared = Arc::clone(&state);
        thread::spawn(move || listener.incoming().for_each(|stream| serve(&stream.unwrap(), &shared)));
        Self { url, state }
    }

    /// Writes the user's `models.yaml`, with more fields for the provider and for its model.
    pub fn list(&self, project: &Project, provider: &str, model: &str) {
        project.write(project.praxis_home.join("models.yaml"), self.yaml(provider, model));
    }

    pub fn yaml(&self, provider: &str, model: &str) -> String {
        let url = &self.url;
        format!(
            "providers:\n  local:\n    base_url: {url}\n    {provider}\n    models:\n      - name: scripted\n        {model}\n"
        )
    }

    pub fn requests(&self) -> Vec<Request> {
        self.state.lock().unwrap().requests.clone()
    }

    /// The last message of a request: what the model heard in answer to its reply before.
    pub fn heard(&self, request: usize) -> String {
        let body = &self.requests()[request].body;
        body["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap().to_owned()
    }

    /// The bodies of all requests.
    pub fn all_sent(&self) -> String {
        self.requests().iter().map(|request| request.body.to_string()).collect()
    }
}

impl Drop for ModelServer {
    fn drop(&mut self) {
        if !thread::panicking() {
            let state = self.state.lock().unwrap();
            assert_eq!(state.faults, [""; 0]);
            assert_eq!(state.script.len(), 0, "some of the script was never asked for");
        }
    }
}

fn serve(mut stream: &TcpStream, state: &Mutex<State>) {
    let mut reader = BufReader::new(stream);
    let lines = reader.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty());
    let head = lines.collect::<Vec<_>>().join("\n");
    let length =
        head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap().parse().unwrap();
    let request = Request { head, body: serde_json::from_reader(reader.take(length)).unwrap() };

    let mut state = state.lock().unwrap();
    let next = validate(&request).and_then(|()| state.script.pop_front().ok_or("the script ran out"));
    state.requests.push(request);
    let Response { status, header, body } = next.unwrap_or_else(|fault| {
        state.faults.push(fault);
        error(400, &json!({"message": fault}))
    });
    if status != 0 {
        let (header, body) = (header.map(|header| header + "\r\n").unwrap_or_default(), body.to_string());
        let length = body.len();
        write!(
            stream,
            "HTTP/1.1 {status} \r\n{header}Connection: close\r\nContent-Length: {length}\r\n\r\n{body}"
        )
        .unwrap();
    }
}

/// Refuses what real servers refuse.
fn validate(request: &Request) -> Result<(), &'static str> {
    let require = |holds: bool, fault| if holds { Ok(()) } else { Err(fault) };
    require(request.head.starts_with("POST /v1/chat/completions "), "wrong path")?;
    let mut unanswered = VecDeque::new();
    for message in request.body["messages"].as_array().ok_or("no messages")? {
        if message["role"] == "tool" {
            require(unanswered.pop_front() == Some(&message["tool_call_id"]), "a result without its call")?;
        } else {
            require(unanswered.is_empty(), "a call without its result")?;
        }
        for call in message["tool_calls"].as_array().into_iter().flatten() {
            let arguments =
                call["function"]["arguments"].as_str().and_then(|text| text.parse::<Value>().ok());
            require(arguments.is_some_and(|arguments| arguments.is_object()), "broken arguments")?;
            unanswered.push_back(&call["id"]);
        }
        let has_text = message["content"].as_str().is_some_and(|text| !text.is_empty());
        require(has_text || !unanswered.is_empty(), "an empty message")?;
    }
    require(unanswered.is_empty(), "a call without its result")
}
