package main

import (
	"cmp"
	"fmt"
	"planbox"
	"strings"
)

type config struct {
	Marker string `json:"marker"`
}

func check(output string, config config) (planbox.Verdict, error) {
	marker := cmp.Or(config.Marker, "TODO")
	var faults []string
	for index, line := range strings.Split(output, "\n") {
		if strings.Contains(line, marker) {
			faults = append(faults, fmt.Sprintf("line %d holds %s", index+1, marker))
		}
	}
	return planbox.Judge(faults...), nil
}

func init() { planbox.Validator(check) }

// Go requires it, and it never runs.
func main() {}
