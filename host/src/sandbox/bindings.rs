//! Generated from the WIT: a trait for each import, and the types of every export.

wasmtime::component::bindgen!({
    path: "wit",
    inline: "
        package planbox:host;
        world everything {
            include planbox:plugin/host@1.1.0;
            export planbox:plugin/validator@1.1.0;
            export planbox:plugin/policy@1.1.0;
            export planbox:plugin/skill@1.1.0;
        }
    ",
    world: "planbox:host/everything",
    imports: { default: async | trappable },
    with: { "planbox:plugin/model.conversation": crate::capability::Conversation },
});
