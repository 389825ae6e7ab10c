//! A skill in WebAssembly's text format, for what no compiler would write.

/// Its parts, each as text. It outputs `hand-made`.
#[derive(Clone, Copy)]
pub struct HandMade<'a> {
    pub imports: &'a str,
    /// More fields of its core module.
    pub fields: &'a str,
    /// What `run` does first.
    pub body: &'a str,
    pub result: &'a str,
    pub export: &'a str,
}

impl HandMade<'_> {
    pub const USUAL: Self = Self {
        imports: "",
        fields: "",
        body: "",
        result: "(result $outcome (error $problem))",
        export: "planbox:plugin/skill@1.0.0",
    };

    pub fn bytes(self) -> Vec<u8> {
        let Self { imports, fields, body, result, export } = self;
        let text = format!(
            r#"(component {imports}
                (core module $code
                  (memory (export "memory") 1)
                  {fields}
                  (data (i32.const 0) "\00\00\00\00\00\00\00\00\20\00\00\00\09\00\00\00")
                  (data (i32.const 32) "hand-made")
                  (func (export "realloc") (param i32 i32 i32 i32) (result i32) i32.const 64)
                  (func (export "run") (param i32 i32) (result i32) {body} i32.const 0))
                (core instance $core (instantiate $code))
                (type $problem (record (field "code" string) (field "message" string)))
                (type $outcome (variant (case "done" string) (case "blocked" string)))
                (func $run (param "inputs" string) (result {result})
                  (canon lift (core func $core "run") (memory (core memory $core "memory"))
                    (realloc (core func $core "realloc"))))
                (instance $skill (export "problem" (type $problem))
                  (export "outcome" (type $outcome)) (export "run" (func $run)))
                (export "{export}" (instance $skill)))"#
        );
        wat::parse_str(text).unwrap()
    }
}

/// `component` with a manifest in it, which takes the place of any earlier one.
pub fn with_embedded(component: &[u8], manifest: &str) -> Vec<u8> {
    const HEADER_BYTES: usize = 8;
    let text = format!("manifest_version = 1\n{manifest}");
    let holder = wat::parse_str(format!(r#"(component (@custom "planbox-manifest" {text:?}))"#));
    [component, &holder.unwrap()[HEADER_BYTES..]].concat()
}
