//! The macros that turn a trait impl into a component's export.

/// Exports a [`Skill`](crate::Skill): `export_skill!(Mine)`, or several by the name that a plan
/// calls them, `export_skill!("a" => A, "b" => B)`.
#[macro_export]
macro_rules! export_skill {
    ($($served:tt)+) => {
        $crate::__export!(skill, run(inputs: String) -> $crate::role::skill::Answer, $($served)+);
    };
}

/// Exports a [`Bundle`](crate::Bundle), beside [`export_skill!`].
#[macro_export]
macro_rules! export_bundle {
    ($bundle:ty) => {
        $crate::__export!(
            bundle in skill,
            run_bundle(key: String, items: Vec<String>) -> Vec<$crate::role::skill::Answer>,
            $bundle
        );
    };
}

/// Exports a [`Validator`](crate::Validator), or several as [`export_skill!`] does.
#[macro_export]
macro_rules! export_validator {
    ($($served:tt)+) => {
        $crate::__export!(
            validator,
            check(output: String, config: String) -> $crate::role::validator::Answer,
            $($served)+
        );
    };
}

/// Exports a [`Baseline`](crate::Baseline), or one for each name, beside [`export_validator!`].
#[macro_export]
macro_rules! export_baseline {
    ($($served:tt)+) => {
        $crate::__export!(
            baseline in validator,
            capture(config: String) -> $crate::role::JsonAnswer,
            $($served)+
        );
    };
}

/// Exports a [`Policy`](crate::Policy), or several as [`export_skill!`] does.
#[macro_export]
macro_rules! export_policy {
    ($($served:tt)+) => {
        $crate::__export!(
            policy,
            decide(failure: $crate::bindings::policy::Failure, config: String)
                -> $crate::role::policy::Answer,
            $($served)+
        );
    };
}

/// Exports a [`Helper`](crate::Helper), or several as [`export_skill!`] does.
#[macro_export]
macro_rules! export_helper {
    ($($served:tt)+) => {
        $crate::__export!(
            helper,
            apply(value: String, argument: Option<String>) -> $crate::role::JsonAnswer,
            $($served)+
        );
    };
}

/// Puts the crate's `plugin.toml` inside the component, so that the `.wasm` describes itself.
#[macro_export]
macro_rules! embed_manifest {
    () => {
        #[cfg(target_family = "wasm")]
        const _: () = {
            const TOML: &[u8] = include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/plugin.toml"));
            #[allow(unsafe_code)]
            #[unsafe(link_section = "planbox-manifest")]
            static MANIFEST: [u8; TOML.len()] = *TOML.first_chunk().unwrap();
        };
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __export {
    ($interface:ident, $($rest:tt)+) => {
        $crate::__export!($interface in $interface, $($rest)+);
    };
    ($interface:ident in $role:ident, $function:ident $parameters:tt -> $answer:ty, $($name:literal => $plugin:ty),+ $(,)?) => {
        $crate::__export!(@guest $interface, $function $parameters -> $answer,
            match $crate::context::name().as_str() {
                $($name => $crate::role::$role::$function::<$plugin>,)+
                other => return Err($crate::role::not_served(other)),
            });
    };
    ($interface:ident in $role:ident, $function:ident $parameters:tt -> $answer:ty, $plugin:ty) => {
        $crate::__export!(@guest $interface, $function $parameters -> $answer,
            $crate::role::$role::$function::<$plugin>);
    };
    (@guest $interface:ident, $function:ident($($parameter:ident: $type:ty),+) -> $answer:ty, $pick:expr) => {
        const _: () = {
            struct Exported;

            impl $crate::bindings::$interface::Guest for Exported {
                fn $function($($parameter: $type),+) -> $answer {
                    $crate::role::log_panics();
                    let function = $pick;
                    function($($parameter),+)
                }
            }

            // Without this, a native build would find the whole plugin unused.
            let _ = <Exported as $crate::bindings::$interface::Guest>::$function;

            // A native linker refuses the component model's symbol names.
            #[cfg(target_family = "wasm")]
            $crate::bindings::$interface::export!(Exported with_types_in $crate::bindings::$interface);
        };
    };
}
