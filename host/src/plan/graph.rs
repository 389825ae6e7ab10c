//! The order of a plan's tasks.

use std::collections::{HashMap, HashSet};

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use super::{Code, Diagnostics, Plan, TaskIndex};

/// Sets each task's wave, and reports a cycle for each knot of tasks that wait for one another.
pub fn assign_waves(plan: &mut Plan, out: &mut Diagnostics) {
    let mut graph = DiGraph::<(), ()>::new();
    let nodes: Vec<NodeIndex> = plan.tasks.iter().map(|_| graph.add_node(())).collect();
    for (index, task) in plan.tasks.iter().enumerate() {
        graph.extend_with_edges(
            task.dependencies().map(|dependency| (nodes[index], nodes[dependency])),
        );
    }
    // This algorithm does not recurse, and gives dependencies before their dependents.
    let mut components = kosaraju_scc(&graph);
    components.sort_by_key(|component| plan.tasks[component[0].index()].is_final);
    let mut last_ordinary = 0;
    for component in components {
        match component[..] {
            [alone] if !graph.contains_edge(alone, alone) => {
                let waves =
                    plan.tasks[alone.index()].dependencies().map(|index| plan.tasks[index].wave);
                let wave = waves.max().unwrap_or(0) + 1;
                let task = &mut plan.tasks[alone.index()];
                if task.is_final {
                    task.wave = wave.max(last_ordinary + 1);
                } else {
                    (task.wave, last_ordinary) = (wave, wave.max(last_ordinary));
                }
            }
            _ => report_cycle(plan, &component.iter().map(|node| node.index()).collect(), out),
        }
    }
}

fn report_cycle(plan: &Plan, knot: &HashSet<TaskIndex>, out: &mut Diagnostics) {
    let mut walk = Vec::new();
    let mut positions = HashMap::new();
    let mut next = knot.iter().min().copied();
    while let Some(task) = next {
        walk.push(task);
        if let Some(start) = positions.insert(task, walk.len() - 1) {
            let ids: Vec<&str> =
                walk[start..].iter().map(|&task| plan.tasks[task].id.as_str()).collect();
            let message = format!("cyclic dependency: {}", ids.join(" -> "));
            out.error(Code::CyclicDependency, &plan.tasks[task].place.key("id"), message)
                .help(match &plan.tasks[task].body {
                    Some(_) if ids.len() == 2 => "a task cannot name the group that it is in; a loop's last value is `${previous}`",
                    _ => "each waits for the next through `depends_on` or a ref; remove one of those",
                });
            return;
        }
        next = plan.tasks[task].dependencies().find(|dependency| knot.contains(dependency));
    }
}
