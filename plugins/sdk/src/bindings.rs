//! Generated bindings. Each export has a module of its own, so a component can have any mix.

#![allow(missing_docs, unsafe_code, clippy::all, clippy::restriction)]

wit_bindgen::generate!({ path: "../../wit", world: "host" });

pub use planbox::plugin as host;

macro_rules! export_bindings {
    ($module:ident, $world:tt) => {
        pub mod $module {
            wit_bindgen::generate!({
                path: "../../wit",
                inline: $world,
                with: { "planbox:plugin/types@1.1.0": crate::bindings::host::types },
                pub_export_macro: true,
            });
            pub use exports::planbox::plugin::$module::*;
        }
    };
}

export_bindings!(skill, "package planbox:sdk; world skill { export planbox:plugin/skill@1.1.0; }");
export_bindings!(
    bundle,
    "package planbox:sdk; world bundle { export planbox:plugin/bundle@1.1.0; }"
);
export_bindings!(
    validator,
    "package planbox:sdk; world validator { export planbox:plugin/validator@1.1.0; }"
);
export_bindings!(
    baseline,
    "package planbox:sdk; world baseline { export planbox:plugin/baseline@1.1.0; }"
);
export_bindings!(
    policy,
    "package planbox:sdk; world policy { export planbox:plugin/policy@1.1.0; }"
);
export_bindings!(
    helper,
    "package planbox:sdk; world helper { export planbox:plugin/helper@1.1.0; }"
);
