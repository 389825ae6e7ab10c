//! A real model behind llama.cpp, over each API. It proves the plumbing, not the model.

use crate::support::model_server::Protocol;
use crate::support::{Project, assert_has};

#[test]
#[ignore = "needs the server that .ci/local-model starts"]
fn a_prompt_skill_makes_a_real_tool_call() {
    let url = std::env::var("PLANBOX_LOCAL_MODEL").expect("run this test through .ci/local-model");
    for backend in Protocol::ALL.map(Protocol::backend) {
        let mut project = Project::with_plan("tasks: [{id: ask, skill: repeat, inputs: {}}]")
            .with_tiers(&format!(
                "[models.sonnet]
             backend = '{backend}'
             base_url = '{url}'
             model = 'smollm2'
             api_key_env = 'LOCAL_KEY'
             max_output_tokens = 96"
            ));
        project.set_variable("LOCAL_KEY", "unchecked").write("note.txt", "Purple walrus").write(
            "skills/repeat/SKILL.md",
            "---\nname: repeat\ndescription: Repeats a note.\nallowed-tools: Read\n---\n\
             Use the read tool on the file note.txt and repeat its content.\n",
        );
        let ran = project.run(&[]).exits(0);

        // Only the file holds these words.
        assert_has(ran.read("artefacts/ask.txt"), "Purple walrus");
        assert!(ran.report()["usage"]["peak_context_tokens"].as_u64() > Some(0));
    }
}
