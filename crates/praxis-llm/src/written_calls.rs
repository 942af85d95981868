//! Tool calls that a model wrote as text, as local models often do.

use serde_json::Value;

use crate::{Reply, ToolCall, ToolSpec};

/// What chat templates put before a call.
const OPENERS: &[&str] = &["<tool_call>", "[TOOL_CALLS]", "<|python_tag|>", "<function="];

/// Moves the calls in a reply's text to its `calls`. One that cannot be read keeps its text for arguments, so
/// that the model is told of it. Prose that merely quotes a call is left alone.
pub(crate) fn recover(reply: &mut Reply, tools: &[ToolSpec]) {
    if tools.is_empty() {
        return;
    }
    let text = reply.text.trim();
    let starts_line = |at: usize| text[..at].trim_end_matches(' ').ends_with('\n') || at == 0;
    let marked =
        OPENERS.iter().flat_map(|opener| text.match_indices(opener)).filter(|(at, _)| starts_line(*at)).min();
    if let Some((at, opener)) = marked {
        let unreadable = |piece: &str| {
            vec![ToolCall::new(String::new(), "unnamed".to_owned(), format!("{opener}{piece}").into())]
        };
        let read = |piece: &str| {
            // Only the first value: a closing tag or more prose may follow it.
            let value = serde_json::Deserializer::from_str(piece).into_iter().next().and_then(Result::ok);
            value.and_then(|value| calls(&value)).unwrap_or_else(|| unreadable(piece))
        };
        reply.calls = text[at..].split(opener).skip(1).flat_map(read).collect();
        reply.text = text[..at].trim_end().to_owned();
        return;
    }
    let fenced = text
        .strip_prefix("```")
        .and_then(|rest| rest.strip_suffix("```"))
        .and_then(|rest| rest.split_once('\n'));
    let whole =
        serde_json::from_str(fenced.map_or(text, |(_, code)| code)).ok().and_then(|value| calls(&value));
    let is_offered = |call: &ToolCall| tools.iter().any(|tool| tool.name == call.name);
    if let Some(calls) = whole.filter(|calls| calls.iter().all(is_offered)) {
        reply.calls = calls;
        reply.text.clear();
    }
}

/// A call, or a list of them.
fn calls(value: &Value) -> Option<Vec<ToolCall>> {
    let call = |value: &Value| {
        let value = value.get("function").filter(|function| function.is_object()).unwrap_or(value);
        let arguments = value.get("arguments").or_else(|| value.get("parameters"))?;
        Some(ToolCall::new(String::new(), value["name"].as_str()?.to_owned(), arguments.clone()))
    };
    let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    values.iter().map(call).collect::<Option<Vec<_>>>().filter(|calls| !calls.is_empty())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const CALL: &str = r#"{"name": "read", "arguments": {"path": "a"}}"#;

    fn recovered(text: &str) -> Reply {
        let tools = [ToolSpec { name: "read".into(), description: String::new(), parameters: json!({}) }];
        let mut reply = Reply { text: text.to_owned(), ..Reply::default() };
        recover(&mut reply, &tools);
        reply
    }

    #[test]
    fn the_usual_forms_are_understood() {
        for (text, count) in [
            (CALL.to_owned(), 1),
            (format!("```json\n{CALL}\n```"), 1),
            (format!("Looking.\n<tool_call>\n{CALL}\n</tool_call>\n<tool_call>{CALL}</tool_call>"), 2),
            (format!("[TOOL_CALLS] [{CALL}, {CALL}]"), 2),
            (format!("<|python_tag|>{}", CALL.replace("arguments", "parameters")), 1),
        ] {
            let reply = recovered(&text);
            assert_eq!(reply.calls.len(), count, "{text}");
            assert!(
                reply.calls.iter().all(|call| call.name == "read" && call.arguments == json!({"path": "a"}))
            );
            assert!(!reply.text.contains("read"));
        }
    }

    #[test]
    fn a_broken_call_is_not_taken_for_an_answer() {
        for text in
            ["<tool_call>{\"name\": \"read\", \"argu", "<function=read><parameter=path>a", "<tool_call>"]
        {
            assert!(recovered(text).calls[0].arguments.is_string(), "{text}");
        }
    }

    #[test]
    fn an_answer_that_shows_json_stays_an_answer() {
        for text in [
            format!("Send {CALL}."),
            format!("Use `<tool_call>{CALL}`."),
            CALL.replace("read", "other"),
            "[]".into(),
        ] {
            assert_eq!(recovered(&text), Reply { text: text.clone(), ..Reply::default() });
        }
    }
}
