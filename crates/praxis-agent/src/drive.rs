//! The loop. A task in a project and a question about documents are two kinds of [`Job`] for it.

use praxis_llm::{Reply, ToolSpec};

use crate::conversation::Conversation;
use crate::{Error, Events};

/// How many replies in a row may do no work before the model is taken to have stopped.
pub(crate) const MAX_IDLE_REPLIES: u32 = 3;

/// What a model's replies act on.
pub(crate) trait Job {
    /// How the job ends when no limit ends it.
    type End;

    /// The setting that limits its steps.
    const STEPS_SETTING: &'static str;

    fn tools(&self) -> &[ToolSpec];

    /// Acts on a reply, and tells the model what came of that.
    fn respond(
        &mut self,
        reply: &Reply,
        conversation: &mut Conversation,
        events: Events,
    ) -> Result<Step<Self::End>, Error>;
}

pub(crate) enum Step<End> {
    Worked,
    /// The reply did no work. The model is told `objection`, unless it has had its chances.
    Idle {
        objection: String,
        otherwise: Stop<End>,
    },
    Done(End),
}

pub(crate) enum Stop<End> {
    Done(End),
    /// Names the limit.
    Limit(String),
}

pub(crate) fn drive<J: Job>(
    job: &mut J,
    conversation: &mut Conversation,
    max_steps: u32,
    events: Events,
) -> Result<Stop<J::End>, Error> {
    let mut idle = 0;
    for _ in 0..max_steps {
        let reply = conversation.ask(job.tools(), events);
        match reply.and_then(|reply| job.respond(&reply, conversation, events)) {
            Ok(Step::Worked) => idle = 0,
            Ok(Step::Idle { otherwise, .. }) if idle + 1 == MAX_IDLE_REPLIES => return Ok(otherwise),
            Ok(Step::Idle { objection, .. }) => {
                idle += 1;
                conversation.tell(&objection)?;
            }
            Ok(Step::Done(end)) => return Ok(Stop::Done(end)),
            Err(Error::Model(praxis_llm::Error::Spent(limit))) => return Ok(Stop::Limit(limit)),
            Err(error) => return Err(error),
        }
    }
    Ok(Stop::Limit(format!("the limit of {max_steps} steps (`{}`)", J::STEPS_SETTING)))
}
