package planbox

import "strings"

// RunTasks runs a plan as child tasks, and gives its "status" and "tasks". A failed task is no error.
func RunTasks(plan any) (map[string]any, error) {
	return decode[map[string]any](tryWith((*reader).text, plan, tasksRun))
}

// CheckTasks makes the static checks alone, and gives one message for each problem.
func CheckTasks(plan any) []string {
	text, err := encode(plan)
	if err != nil {
		return []string{err.Error()}
	}
	return get(func(out area) { tasksCheck(text, out) }).texts()
}

// Plugins lists those installed, each with its "name", "role", "description" and "input_schema".
func Plugins() ([]map[string]any, error) {
	return decode[[]map[string]any](get(tasksPlugins).text(), nil)
}

// Literal keeps text from a user or a model from being read as refs in a child's inputs.
func Literal(text string) string { return strings.ReplaceAll(text, "${", "$${") }

//go:wasmimport planbox:plugin/tasks@1.1.0 run
func tasksRun(plan string, out area)

//go:wasmimport planbox:plugin/tasks@1.1.0 check
func tasksCheck(plan string, out area)

//go:wasmimport planbox:plugin/tasks@1.1.0 plugins
func tasksPlugins(out area)
