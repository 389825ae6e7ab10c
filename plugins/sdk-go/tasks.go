package planbox

import (
	"encoding/json"
	"strings"
)

// Ran is how a child plan ended. Status is "completed", "partial", "aborted" or "failed".
type Ran struct {
	Status string
	Tasks  map[string]Task
}

// A Task is how one child ended. Output is what a ref to it gives, and null unless it completed.
type Task struct {
	Status, Reason, Model string
	Output                json.RawMessage
	Concerns              []string
	Retries               int
	Validation            []Validation
	Usage                 Usage
}

// A Validation is the result of the validator Schema: "pass" or "fail".
type Validation struct {
	Schema, Result string
	Errors         []string
}

// RunTasks runs a plan as child tasks. A failed task is no error.
func RunTasks(plan any) (Ran, error) { return decode[Ran](tryWith((*reader).text, plan, tasksRun)) }

// CheckTasks makes the static checks alone, and gives one message for each problem.
func CheckTasks(plan any) []string {
	text, err := encode(plan)
	if err != nil {
		return []string{err.Error()}
	}
	return get(func(out area) { tasksCheck(text, out) }).texts()
}

// A Plugin is one that a plan can name.
type Plugin struct {
	Name, Role, Description string
	InputSchema             json.RawMessage `json:"input_schema"`
}

// Plugins lists those installed.
func Plugins() ([]Plugin, error) { return decode[[]Plugin](get(tasksPlugins).text(), nil) }

// Literal keeps text from a user or a model from being read as refs in a child's inputs.
func Literal(text string) string { return strings.ReplaceAll(text, "${", "$${") }

//go:wasmimport planbox:plugin/tasks@1.1.0 run
func tasksRun(plan string, out area)

//go:wasmimport planbox:plugin/tasks@1.1.0 check
func tasksCheck(plan string, out area)

//go:wasmimport planbox:plugin/tasks@1.1.0 plugins
func tasksPlugins(out area)
