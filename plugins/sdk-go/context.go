package planbox

import (
	"encoding/json"
	"time"
)

// Name is the name that the plan used for this plugin. One component may serve several.
func Name() string { return get(contextName).text() }

// TaskID is the instance's name, such as "map[3]".
func TaskID() string { return get(contextTaskID).text() }

// Attempt counts from 1.
func Attempt() int { return int(contextAttempt()) }

// Inputs are the task's, with their refs resolved.
func Inputs() json.RawMessage { return get(contextInputs).bytes() }

// Tier is the attempt's model tier.
func Tier() string { return get(contextTier).text() }

// Feedback is what the policy said about the attempt before.
func Feedback() (string, bool) { return get(contextFeedback).optionalText() }

// A Schema is a validator that will judge the output.
type Schema struct {
	Name   string
	Config json.RawMessage
}

// ExpectedSchemas lists the validators that will judge the output.
func ExpectedSchemas() []Schema {
	list := get(contextExpectedSchemas)
	return takeList(list.u32(), list.u32(), 16, func(r *reader) Schema { return Schema{r.text(), r.bytes()} })
}

// ProjectRoot is absolute.
func ProjectRoot() string { return get(contextProjectRoot).text() }

// Workspace is the run's folder.
func Workspace() string { return get(contextWorkspace).text() }

// Home is the plugin's own folder, if it has one.
func Home() (string, bool) { return get(contextHome).optionalText() }

// Scratch is a folder that the attempt may write with no grant.
func Scratch() string { return get(contextScratch).text() }

// Env gives a variable, under an `env:` grant.
func Env(name string) (string, bool) {
	return get(func(out area) { contextEnv(name, out) }).optionalText()
}

// IsRecheck says whether a validator is asked again, about merged changes.
func IsRecheck() bool { return contextIsRecheck() }

// IsNew is false while a resume follows a record in which change was not asked about.
func IsNew(change string) bool { return contextIsNew(change) }

// Log writes a line to the attempt's log, as fmt.Println does.
func Log(message string) { contextLog(valid(message)) }

// Concern puts a doubt into the report.
func Concern(message string) { contextConcern(valid(message)) }

// Sleep waits, and uses no CPU time.
func Sleep(duration time.Duration) { contextSleep(uint64(max(duration.Milliseconds(), 0))) }

//go:wasmimport planbox:plugin/context@1.1.0 name
func contextName(out area)

//go:wasmimport planbox:plugin/context@1.1.0 task-id
func contextTaskID(out area)

//go:wasmimport planbox:plugin/context@1.1.0 inputs
func contextInputs(out area)

//go:wasmimport planbox:plugin/context@1.1.0 tier
func contextTier(out area)

//go:wasmimport planbox:plugin/context@1.1.0 feedback
func contextFeedback(out area)

//go:wasmimport planbox:plugin/context@1.1.0 expected-schemas
func contextExpectedSchemas(out area)

//go:wasmimport planbox:plugin/context@1.1.0 project-root
func contextProjectRoot(out area)

//go:wasmimport planbox:plugin/context@1.1.0 workspace
func contextWorkspace(out area)

//go:wasmimport planbox:plugin/context@1.1.0 home
func contextHome(out area)

//go:wasmimport planbox:plugin/context@1.1.0 scratch
func contextScratch(out area)

//go:wasmimport planbox:plugin/context@1.1.0 attempt
func contextAttempt() uint32

//go:wasmimport planbox:plugin/context@1.1.0 env
func contextEnv(name string, out area)

//go:wasmimport planbox:plugin/context@1.1.0 is-recheck
func contextIsRecheck() bool

//go:wasmimport planbox:plugin/context@1.1.0 is-new
func contextIsNew(change string) bool

//go:wasmimport planbox:plugin/context@1.1.0 log
func contextLog(message string)

//go:wasmimport planbox:plugin/context@1.1.0 concern
func contextConcern(message string)

//go:wasmimport planbox:plugin/context@1.1.0 sleep
func contextSleep(milliseconds uint64)
