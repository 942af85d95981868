//! The OpenAI Chat Completions format, with the liberties that compatible servers take.

use serde_json::{Map, Value, json};

use crate::{Message, Model, Reply, ToolCall, ToolSpec, written_calls};

/// DeepSeek, Gemini and gateways refuse the next request without these; others refuse fields that they do not
/// know. So exactly these go back, and only if they came.
const ECHOED: &[&str] = &["reasoning_content", "reasoning_details", "extra_content"];

pub(crate) fn request(model: &Model, messages: &[Message], tools: &[ToolSpec]) -> Value {
    let mut body =
        json!({ "model": model.api_name, "messages": messages.iter().map(message).collect::<Value>() });
    if !tools.is_empty() {
        body["tools"] = tools.iter().map(|tool| json!({ "type": "function", "function": tool })).collect();
    }
    body
}

/// OpenAI's reasoning models refuse the old name, and several other servers ignore the new one.
pub(crate) fn reply_limit_field(model: &Model) -> &'static str {
    let is_openai =
        model.url.host().is_some_and(|host| host.ends_with(".openai.com") || host.ends_with(".azure.com"));
    if is_openai { "max_completion_tokens" } else { "max_tokens" }
}

fn message(message: &Message) -> Value {
    match message {
        Message::System { text } => json!({ "role": "system", "content": text }),
        Message::User { text } => json!({ "role": "user", "content": text }),
        Message::Tool { call_id, text } => {
            json!({ "role": "tool", "tool_call_id": call_id, "content": text })
        }
        Message::Assistant(reply) => {
            let mut message = Value::Object(reply.echo.clone());
            message["role"] = "assistant".into();
            // Some servers refuse an empty text, and all refuse a turn with neither text nor calls.
            message["content"] = match (reply.text.is_empty(), reply.calls.is_empty()) {
                (false, _) => reply.text.as_str().into(),
                (true, false) => Value::Null,
                (true, true) => "(no reply)".into(),
            };
            if !reply.calls.is_empty() {
                message["tool_calls"] = reply.calls.iter().map(call).collect();
            }
            message
        }
    }
}

fn call(call: &ToolCall) -> Value {
    // Servers parse the history's arguments, and fail on the broken ones that they themselves sent.
    let arguments = if call.arguments.is_object() { call.arguments.to_string() } else { "{}".to_owned() };
    let mut wire = Value::Object(call.echo.clone());
    wire["id"] = call.id.as_str().into();
    wire["type"] = "function".into();
    wire["function"] = json!({ "name": call.name, "arguments": arguments });
    wire
}

/// The reply in a response, if it has one. `turn` makes up the ids that a server leaves out or repeats.
pub(crate) fn reply(body: &Value, tools: &[ToolSpec], turn: usize) -> Option<Reply> {
    let choice = &body["choices"][0];
    let message = Some(&choice["message"]).filter(|message| message.is_object())?;
    let calls = message["tool_calls"].as_array().into_iter().flatten().map(|call| {
        let function = &call["function"];
        let name = function["name"].as_str().filter(|name| !name.is_empty()).unwrap_or("unnamed");
        ToolCall {
            echo: echoed(call),
            ..ToolCall::new(text(&call["id"]), name.to_owned(), function["arguments"].clone())
        }
    });
    let mut reply = Reply {
        text: text(if message["content"].is_null() { &message["refusal"] } else { &message["content"] }),
        calls: calls.collect(),
        cut_off: matches!(choice["finish_reason"].as_str(), Some("length" | "content_filter")),
        echo: echoed(message),
    };
    if reply.calls.is_empty() {
        written_calls::recover(&mut reply, tools);
    }
    for index in 0..reply.calls.len() {
        let (earlier, call) = (&reply.calls[..index], &reply.calls[index]);
        if call.id.is_empty() || earlier.iter().any(|other| other.id == call.id) {
            // Nine letters and digits, which is all that Mistral's templates take.
            reply.calls[index].id = format!("c{turn:05}{index:03}");
        }
    }
    Some(reply)
}

/// The input and output tokens, if the server counted them.
pub(crate) fn usage(body: &Value) -> Option<(u64, u64)> {
    let count = |name: &str| body["usage"][name].as_u64();
    let input = count("prompt_tokens").filter(|count| *count > 0)?;
    // Gemini counts its thinking in the total alone.
    let rest = count("total_tokens").unwrap_or(0).saturating_sub(input);
    Some((input, count("completion_tokens")?.max(rest)))
}

/// A string, or the text of a list of parts.
fn text(content: &Value) -> String {
    match content {
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
        other => other.as_str().unwrap_or_default().to_owned(),
    }
}

fn echoed(object: &Value) -> Map<String, Value> {
    let fields = ECHOED.iter().map(|name| ((*name).to_owned(), object[name].clone()));
    fields.filter(|(_, value)| !value.is_null()).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn sent_back(message: &Value) -> Value {
        let body = json!({ "choices": [{ "message": message, "finish_reason": "stop" }] });
        super::message(&Message::Assistant(reply(&body, &[], 7).unwrap()))
    }

    #[test]
    fn reasoning_and_signatures_go_back_and_other_fields_do_not() {
        let mut message = json!({
            "role": "assistant", "content": null, "reasoning_content": "hmm",
            "tool_calls": [{
                "id": "a", "type": "function", "function": { "name": "read", "arguments": "{\"path\":\"a\"}" },
                "extra_content": { "google": { "thought_signature": "c2ln" } },
            }],
        });
        let expected = message.clone();
        message["annotations"] = json!([]);
        assert_eq!(sent_back(&message), expected);
    }

    #[test]
    fn the_output_limit_goes_by_the_name_that_the_host_takes() {
        for (host, field) in [("api.openai.com", "max_completion_tokens"), ("localhost", "max_tokens")] {
            let yaml = format!("providers: {{p: {{base_url: 'https://{host}', models: [{{name: m}}]}}}}");
            let model =
                serde_saphyr::from_str::<crate::Catalog>(&yaml).unwrap().select(None, &|_| None).unwrap();
            assert_eq!(reply_limit_field(&model), field);
        }
    }

    #[test]
    fn text_in_parts_and_a_refusal_are_read() {
        let parts = json!({ "content": [{ "type": "text", "text": "a" }, { "type": "text", "text": "b" }] });
        assert_eq!(sent_back(&parts)["content"], "ab");
        assert_eq!(sent_back(&json!({ "content": null, "refusal": "no" }))["content"], "no");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn whatever_calls_arrive_those_sent_back_are_valid(
            calls in prop::collection::vec((prop::option::of("[ab]?"), r#"\{?("a":)?(1|"x|\[\])?\}?"#, any::<bool>()), 1..5)
        ) {
            let wire = |(id, arguments, parsed): &(Option<String>, String, bool)| {
                let arguments = if *parsed { serde_json::from_str(arguments).unwrap_or_default() } else { json!(arguments) };
                json!({ "id": id, "function": { "name": "read", "arguments": arguments } })
            };
            let sent = sent_back(&json!({ "tool_calls": calls.iter().map(wire).collect::<Value>() }));
            let mut ids = std::collections::HashSet::new();
            for call in sent["tool_calls"].as_array().unwrap() {
                prop_assert!(call["id"] != "" && ids.insert(call["id"].as_str().unwrap()));
                let arguments: Value = serde_json::from_str(call["function"]["arguments"].as_str().unwrap()).unwrap();
                prop_assert!(arguments.is_object());
            }
            prop_assert_eq!(ids.len(), calls.len());
        }
    }
}
