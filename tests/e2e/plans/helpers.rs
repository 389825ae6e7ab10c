//! The built-in helpers, as a plan uses them.

use crate::support::Project;
use crate::support::expect::expect;

#[test]
fn the_general_helpers() {
    expect(
        r#"
        inputs: {nested: [[1, [2]], 3, []], twins: [b, {x: 1, y: 2}, 1, b, {y: 2, x: 1}, "1"], map: {z: 1, a: 2}}
        tasks:
          - {inputs: {output: "${inputs.nested | flatten}"}, gives: [1, [2], 3]}
          - {inputs: {output: "${inputs.twins | unique}"}, gives: [b, {x: 1, y: 2}, 1, "1"]}
          - {inputs: {output: "${inputs.map | keys}"}, gives: [z, a]}
          - inputs: {output: "${inputs.map | flatten}"}
            expect: {status: blocked, reason: "…`flatten`…"}
          - inputs: {output: '${inputs.map | keys("z")}'}
            expect: {status: blocked, reason: "…argument…"}
        expect: {status: partial}
        "#,
    );
}

#[test]
fn the_pharaoh_helpers_lead_from_features_to_ids() {
    let project = Project::new();
    project.write("src/read.py", "x\n".repeat(500));
    project.write("src/write.py", "# ===\n".repeat(501)).write("long.py", "# ===\n".repeat(2001));
    project.expect(
        r#"
        defaults: {execution_mode: inline}
        inputs:
          feats: [{id: F1, title: Export}]
          ids: [CREQ_read_01, CREQ_write_01, CREQ_write_02]
        tasks:
          - inputs: {output: "${inputs.feats | to_papyrus_seeds}"}
            gives: [{canonical_name: F1, body: Export is the canonical feat id}]
          - id: maps
            foreach:
              - "feat_id: F1\nfiles: [read.py, write.py]"
              - "feat_id: F2\nfiles: [write.py]\nentry_point: {file: write.py}"
            inputs: {output: "${item}"}
          - inputs: {output: "${maps | with_entry_point}"}
            gives: [{feat_id: F2, files: [write.py], entry_point: {file: write.py}}]
          - inputs: {output: "${maps | to_files_flat | to_id_requests}"}
            gives:
              - {stem: read, count: 3, prefix: CREQ_, type: comp_req, parent_feat_id: F1}
              - {stem: write, count: 3, prefix: CREQ_, type: comp_req, parent_feat_id: F1}
          - foreach: ${maps | to_files_flat("src")}
            inputs:
              parents: ${item.parents}
              split: ${heuristics.split_strategy(item.file)}
              ids: ${inputs.ids | by_stem(item.stem)}
            gives:
              - {parents: [F1], split: single, ids: [CREQ_read_01]}
              - {parents: [F1, F2], split: sections, ids: [CREQ_write_01, CREQ_write_02]}
          - {inputs: {output: '${heuristics.split_strategy("long.py")}'}, gives: top_level_symbols}
          - {inputs: {output: '${heuristics.split_strategy("write.py")}'}, gives: sections}
          - inputs: {output: '${heuristics.split_strategy("none.py")}'}
            expect: {status: blocked, reason: "…none.py…"}
        expect: {status: partial}
        "#,
        &[],
    );
}
