//! The validators for what pharaoh's skills write: `rst_directive` and `codelinks_comment`.

mod codelinks;
mod rst;

planbox_sdk::export_validator!(
    "rst_directive" => rst::RstDirective,
    "codelinks_comment" => codelinks::CodelinksComment,
);
