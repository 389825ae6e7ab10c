package main

import (
	"planbox"
	"strings"
)

func apply(texts []string, separator *string) (string, error) {
	if separator == nil {
		return strings.Join(texts, ", "), nil
	}
	return strings.Join(texts, *separator), nil
}

func init() { planbox.Helper(apply) }

// Go requires it, and it never runs.
func main() {}
