//! The messages of a run. All that a model is sent enters here, and so is filtered and recorded.

use praxis_llm::{Budget, Client, Message, Reply, Retry, ToolCall, ToolSpec};

use crate::transcript::Transcript;
use crate::{Egress, Error, Event, Events};

/// The most that one tool result or failed check may add.
const MAX_RESULT_BYTES: usize = 24_000;

/// What is left of an old result when room is needed.
const STUB_BYTES: usize = 400;

pub(crate) struct Conversation<'a> {
    client: &'a Client,
    budget: &'a Budget,
    egress: Egress,
    messages: Vec<Message>,
    transcript: Transcript,
}

/// The bytes that one result may take: for a small model, about a third of its window.
pub(crate) fn result_bytes(client: &Client) -> usize {
    client.model().context_window.clamp(4 * STUB_BYTES, MAX_RESULT_BYTES)
}

impl<'a> Conversation<'a> {
    /// Opens with the instructions and the task, which are never cut.
    pub fn open(
        client: &'a Client,
        budget: &'a Budget,
        egress: Egress,
        transcript: Transcript,
        system: &str,
        task: &str,
    ) -> Result<Self, Error> {
        let mut conversation = Self { client, budget, egress, messages: Vec::new(), transcript };
        conversation.push(Message::System { text: egress.redact(system) })?;
        conversation.push(Message::User { text: egress.redact(task) })?;
        Ok(conversation)
    }

    /// The model's next reply. Old results are shortened if that is the only way to get one.
    pub fn ask(&mut self, tools: &[ToolSpec], events: Events) -> Result<Reply, Error> {
        loop {
            events(Event::Asking);
            let mut on_retry = |Retry { reason, wait }: Retry| {
                events(Event::Notice(&format!("{reason}; trying again in {:.1} s", wait.as_secs_f64())));
            };
            match self.client.complete(&self.messages, tools, self.budget, &mut on_retry) {
                Ok(reply) => return self.push(Message::Assistant(reply.clone())).map(|()| reply),
                Err(praxis_llm::Error::Overflow(_)) if self.shorten() => {
                    events(Event::Notice("shortened old results to fit the model's context window"));
                }
                Err(error) => return Err(error.into()),
            }
        }
    }

    /// Gives a call its result.
    pub fn answer(&mut self, call: &ToolCall, result: &str) -> Result<(), Error> {
        let text = self.egress.filter(result, result_bytes(self.client));
        self.push(Message::Tool { call_id: call.id.clone(), text })
    }

    /// Speaks for the runtime.
    pub fn tell(&mut self, text: &str) -> Result<(), Error> {
        self.push(Message::User { text: self.egress.filter(text, result_bytes(self.client)) })
    }

    fn push(&mut self, message: Message) -> Result<(), Error> {
        self.transcript.append(&message)?;
        self.messages.push(message);
        Ok(())
    }

    /// Frees half of the room that results take, oldest first, and says whether there was any. No message is
    /// dropped, so every call keeps its result.
    fn shorten(&mut self) -> bool {
        let results = self.messages.iter_mut().skip(2).filter_map(|message| match message {
            Message::Tool { text, .. } | Message::User { text } if text.len() > 2 * STUB_BYTES => Some(text),
            _ => None,
        });
        let results: Vec<_> = results.collect();
        let (total, mut freed) = (results.iter().map(|text| text.len()).sum::<usize>(), 0);
        for text in results {
            if freed < total / 2 {
                freed += text.len();
                *text = self.egress.filter(text, STUB_BYTES);
            }
        }
        freed > 0
    }
}
