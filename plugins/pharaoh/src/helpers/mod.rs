//! The helpers that pass data between pharaoh's skills.

mod features;
mod ids;
mod split;

planbox_sdk::export_helper!(
    "split_strategy" => split::SplitStrategy,
    "to_papyrus_seeds" => features::ToPapyrusSeeds,
    "to_files_flat" => features::ToFilesFlat,
    "with_entry_point" => features::WithEntryPoint,
    "to_id_requests" => ids::ToIdRequests,
    "by_stem" => ids::ByStem,
);

/// Calls a helper as a ref would.
#[cfg(test)]
fn apply<H: planbox_sdk::Helper>(
    value: planbox_sdk::Value,
    argument: planbox_sdk::Value,
) -> planbox_sdk::Result<planbox_sdk::Value> {
    let output = H::apply(serde_json::from_value(value)?, serde_json::from_value(argument)?)?;
    Ok(serde_json::to_value(output)?)
}
