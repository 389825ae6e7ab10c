// Write planbox plugins in JavaScript. Export the function for your role from `plugin.js`:
//
//   run(inputs)               text or a JSON value          a skill
//   check(output, config)     an array of errors, or Pass   a validator
//   decide(failure, config)   a Decision                    a policy
//   apply(value, argument)    a JSON value                  a helper
//
// The modules reach the host, so they work only inside planbox.

export * as agent from "./agent.js";
export * as context from "./context.js";
export * as files from "./files.js";
export * as http from "./http.js";
export * as human from "./human.js";
export * as mcp from "./mcp.js";
export * as model from "./model.js";
export * as process from "./process.js";
export * as tasks from "./tasks.js";
export * from "./roles.js";
export { PluginError } from "./wire.js";
