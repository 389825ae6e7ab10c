package main

import (
	"planbox"
	"strings"
)

func decide(failure planbox.Failure, _ any) (planbox.Decision, error) {
	errors := strings.Join(failure.Errors, "; ")
	if failure.Kind == "validation" && failure.RetriesUsed < failure.RetriesAllowed {
		return planbox.Retry{Feedback: "Correct this: " + errors}, nil
	}
	return planbox.SkipDependents(errors), nil
}

func init() { planbox.Policy(decide) }

// Go requires it, and it never runs.
func main() {}
