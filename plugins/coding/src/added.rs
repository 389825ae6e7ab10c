//! What this pack does that the first release did not. A run which that release paused must get
//! the effects that it recorded, or it would pay for its agents again.

use planbox_sdk::context;

#[derive(Clone, Copy)]
pub enum Added {
    /// A trial commit shows that git can sign.
    SigningTrial,
    /// The tests are tried before the first agent, and run before the reviewer.
    TestsFirst,
    /// Git is asked whether the task works in a copy.
    Place,
    /// A lock is looked for when git refuses to use an index.
    LockCheck,
    /// Prompts hold diffs, inputs and test output in another form, and the task's feedback.
    PromptText,
}

impl Added {
    /// Journals hold these names, so none may change.
    pub fn applies(self) -> bool {
        context::is_new(match self {
            Self::SigningTrial => "signing-trial",
            Self::TestsFirst => "tests-first",
            Self::Place => "place",
            Self::LockCheck => "lock-check",
            Self::PromptText => "prompt-text",
        })
    }
}

/// `now`, unless the record has the text as it was `before`.
pub fn prompt_text<T: PartialEq>(before: T, now: T) -> T {
    if before == now || Added::PromptText.applies() { now } else { before }
}
