//! Instances on workers, through a real Temporal server and a real store. See .ci/servers.

mod bad_input;
mod cut_off;
mod farm;
mod faults;
mod kills;
mod same_results;
mod without_servers;
