package main

import (
	"planbox"
	"strings"
)

type inputs struct {
	Path string `json:"path"`
}

func run(in inputs) (map[string]int, error) {
	text, err := planbox.ReadText(in.Path)
	if err != nil {
		return nil, err
	}
	words := len(strings.Fields(text))
	if words == 0 {
		return nil, planbox.Blocked(in.Path + " has no words")
	}
	return map[string]int{"words": words}, nil
}

func init() { planbox.Skill(run) }

// Go requires it, and it never runs.
func main() {}
